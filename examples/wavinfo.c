/* wavinfo prints the format and the markers of a WAVE file.
 *
 * It has one bug, of a common kind: read_region trusts that the marker which a
 * region names exists. To get there, a file needs a valid format chunk, a cue
 * chunk with a marker in it, and an "adtl" list with a region of some length. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MARKERS = 32, FORMAT_PCM = 1, FORMAT_FLOAT = 3 };

struct span {
    const uint8_t *data;
    size_t size;
};

struct marker {
    uint32_t id, start, length;
    char label[32];
};

struct wave {
    unsigned format, channels, rate, bits, frames;
    struct marker markers[MAX_MARKERS];
    unsigned marker_count;
};

static _Noreturn void fail(const char *why) {
    fprintf(stderr, "wavinfo: %s\n", why);
    exit(1);
}

static struct span take(struct span *in, size_t size) {
    if (size > in->size)
        fail("the file ends too early");
    struct span part = {in->data, size};
    in->data += size;
    in->size -= size;
    return part;
}

static uint32_t take_number(struct span *in, size_t size) {
    uint32_t value = 0;
    memcpy(&value, take(in, size).data, size);
    return value;
}

static int is_tag(struct span tag, const char *name) {
    return memcmp(tag.data, name, 4) == 0;
}

/* A chunk is a tag, a size and a body. Writers that cannot seek leave the last
 * size too large, so it is cut to fit. */
static struct span take_chunk(struct span *in, struct span *tag) {
    *tag = take(in, 4);
    size_t size = take_number(in, 4);
    struct span body = take(in, size < in->size ? size : in->size);
    if (size % 2 == 1 && in->size > 0)
        take(in, 1);
    return body;
}

static struct marker *find_marker(struct wave *wave, uint32_t id) {
    for (unsigned i = 0; i < wave->marker_count; i++)
        if (wave->markers[i].id == id)
            return &wave->markers[i];
    return NULL;
}

static void read_format(struct wave *wave, struct span in) {
    wave->format = take_number(&in, 2);
    wave->channels = take_number(&in, 2);
    wave->rate = take_number(&in, 4);
    take(&in, 6);
    wave->bits = take_number(&in, 2);
    if (wave->format != FORMAT_PCM && wave->format != FORMAT_FLOAT)
        fail("the samples are compressed");
    if (wave->channels == 0 || wave->bits == 0 || wave->bits % 8 != 0)
        fail("the format is invalid");
}

static void read_markers(struct wave *wave, struct span in) {
    uint32_t count = take_number(&in, 4);
    if (count > MAX_MARKERS)
        fail("there are too many markers");
    for (unsigned i = 0; i < count; i++) {
        wave->markers[i].id = take_number(&in, 4);
        take(&in, 16);
        wave->markers[i].start = take_number(&in, 4);
    }
    wave->marker_count = count;
}

static void read_label(struct wave *wave, struct span in) {
    struct marker *marker = find_marker(wave, take_number(&in, 4));
    if (marker == NULL)
        fail("a label names no marker");
    snprintf(marker->label, sizeof marker->label, "%.*s", (int)in.size, (const char *)in.data);
}

static void read_region(struct wave *wave, struct span in) {
    struct marker *marker = find_marker(wave, take_number(&in, 4));
    uint32_t length = take_number(&in, 4);
    if (is_tag(take(&in, 4), "rgn ") && length > 0)
        marker->length = length; /* the bug */
}

static void read_list(struct wave *wave, struct span in) {
    if (!is_tag(take(&in, 4), "adtl") || wave->marker_count == 0)
        return;
    while (in.size > 0) {
        struct span tag, body = take_chunk(&in, &tag);
        if (is_tag(tag, "labl"))
            read_label(wave, body);
        else if (is_tag(tag, "ltxt"))
            read_region(wave, body);
    }
}

static void read_wave(struct wave *wave, struct span file) {
    struct span tag, in = take_chunk(&file, &tag);
    if (!is_tag(tag, "RIFF") || !is_tag(take(&in, 4), "WAVE"))
        fail("this is not a WAVE file");
    while (in.size > 0) {
        struct span body = take_chunk(&in, &tag);
        if (is_tag(tag, "fmt "))
            read_format(wave, body);
        else if (wave->channels == 0)
            fail("the format must come first");
        else if (is_tag(tag, "data"))
            wave->frames = body.size / (wave->channels * wave->bits / 8);
        else if (is_tag(tag, "cue "))
            read_markers(wave, body);
        else if (is_tag(tag, "LIST"))
            read_list(wave, body);
    }
}

int main(int argc, char **argv) {
    static uint8_t data[1 << 16];
    static struct wave wave;
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (file == NULL)
        fail("usage: wavinfo FILE");
    read_wave(&wave, (struct span){data, fread(data, 1, sizeof data, file)});
    fclose(file);

    printf("%u channels, %u Hz, %u bits, %u frames\n", wave.channels, wave.rate, wave.bits, wave.frames);
    for (unsigned i = 0; i < wave.marker_count; i++) {
        const struct marker *marker = &wave.markers[i];
        printf("marker at %u, %u frames: %s\n", marker->start, marker->length, marker->label);
    }
    return 0;
}
