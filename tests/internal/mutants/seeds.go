package mutants

import (
	"bytes"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"
)

// seeds returns small PNG files of several kinds, and damaged copies, which the decoder's checks refuse.
func seeds(t *testing.T) (files [][]byte) {
	random, box := rand.New(rand.NewPCG(1, 1)), image.Rect(0, 0, 19, 13)
	for i, picture := range []draw.Image{
		image.NewGray(box), image.NewGray16(box), image.NewNRGBA(box), image.NewNRGBA64(box), image.NewRGBA(image.Rect(0, 0, 2, 2)),
		image.NewPaletted(box, palette.Plan9[:3]), image.NewPaletted(box, append(color.Palette{color.Transparent}, palette.WebSafe...)),
	} {
		for y := range box.Dy() {
			for x := range box.Dx() {
				picture.Set(x, y, color.NRGBA{uint8(x * 12), uint8(y / 3 * 60), uint8(random.IntN(3) * 90), 255 - uint8(i%4/2*x)})
			}
		}
		var file bytes.Buffer
		encoder := png.Encoder{CompressionLevel: png.BestCompression}
		if i == 1 {
			encoder.CompressionLevel = png.NoCompression
		}
		if err := encoder.Encode(&file, picture); err != nil {
			t.Fatal(err)
		}
		whole := file.Bytes()
		files = append(files, whole, whole[:len(whole)*2/3])
		const width, height, firstChunk = 16, 20, 33 // offsets
		for _, at := range []int{width + 3, height + 3, firstChunk + 2, firstChunk + random.IntN(len(whole)-firstChunk)} {
			damaged := slices.Clone(whole)
			damaged[at] += byte(1 + random.IntN(60))
			files = append(files, damaged)
		}
	}
	return files
}
