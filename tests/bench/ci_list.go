package main

import "strings"

// lz4 has the flags of its own OSS-Fuzz makefile, which turn its assertions on.
var lz4 = &sourcePackage{
	name: "lz4", sum: "0b0e3aa07c8c063ddf40b082bdf7e37a1562bda40a0ff5272957f3e987e0e54b",
	library:  "$(wildcard lib/*.c)",
	cppflags: "-Ilib -DLZ4_DEBUG=1 -DXXH_NAMESPACE=LZ4_ -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION",
}

func lz4Harnesses() (harnesses []target) {
	for name := range strings.FieldsSeq(`compress compress_frame compress_hc decompress decompress_frame
		round_trip round_trip_frame round_trip_frame_uncompressed round_trip_hc round_trip_stream`) {
		name += "_fuzzer"
		harnesses = append(harnesses, target{lz4, name, "ossfuzz/" + name + ".c ossfuzz/lz4_helpers.c ossfuzz/fuzz_data_producer.c", true})
	}
	return harnesses
}

// A change replaces a text on one line. In the new text, & stands for the old if it comes first.
type change struct {
	name, depth string
	file        string
	line        int
	old, new    string
}

// harmless measures what a job costs when it spends its budget and prunes the corpus.
var harmless = change{"harmless", "", "lib/lz4.c", 2108, "op = cpy;", "op += length;"}

// plantedChanges were chosen from the source, before any campaign. Four weaken a check, and six add a wrong assertion.
var plantedChanges = []change{
	{"literal-margin", "shallow", "lib/lz4.c", 2014, "ip+length>iend-32", "ip+length>iend-16"},
	{"offset-by-one", "shallow", "lib/lz4.c", 2065, "match + dictSize < lowPrefix", "match + dictSize + 1 < lowPrefix"},
	{"dictionary-id", "shallow", "lib/lz4frame.c", 1377, "dctx->dStage = dstage_init;",
		"&\n    if (dctx->frameInfo.dictID == 0x44494354)\n        assert(contentSizeFlag);"},
	{"content-size", "middle", "lib/lz4frame.c", 1377, "dctx->dStage = dstage_init;",
		"&\n    if (dctx->frameRemainingSize >> 32)\n        assert(dctx->frameRemainingSize % 1000003 != 77777);"},
	{"long-pattern", "middle", "lib/lz4hc.c", 348, "pattern) + sizeof(pattern);",
		"&\n                        if (pattern == 0x7e7e7e7e)\n                            assert(srcPatternLength < 100);"},
	{"split-match", "middle", "lib/lz4.c", 2086, "op += copySize;",
		"&\n                    if (copySize == 37)\n                        assert(restSize != 301);"},
	{"match-length-room", "deep", "lib/lz4hc.c", 529, "op + (length / 255) + (1 + LASTLITERALS)", "op + (1 + LASTLITERALS)"},
	{"block-size", "deep", "lib/lz4frame.c", 1680, "nextCBlockSize > dctx->maxBlockSize", "nextCBlockSize > dctx->maxBlockSize + 8"},
	{"block-checksum", "deep", "lib/lz4frame.c", 1766, "XXH32_digest(&dctx->blockChecksum);",
		"&\n                    if (readCRC == calcCRC && dctx->frameInfo.contentSize == 1234)\n                        assert(dctx->frameRemainingSize > 1200);"},
	{"far-match", "deep", "lib/lz4hc.c", 524, "op += 2;", "&\n    if (ip - match == 1021)\n        assert(matchLength != 40);"},
}
