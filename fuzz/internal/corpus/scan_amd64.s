#include "textflag.h"

// A count's bucket is the larger of two table entries, one for each nibble: every
// bucket of a count from 16 up is above every bucket of a count below 16.
DATA nibbles<>+0(SB)/8, $0x0808080804020100  // by low nibble
DATA nibbles<>+8(SB)/8, $0x1010101010101010
DATA nibbles<>+16(SB)/8, $0x4040404040402000 // by high nibble
DATA nibbles<>+24(SB)/8, $0x8080808080808080
DATA nibbles<>+32(SB)/8, $0x0f0f0f0f0f0f0f0f // mask
GLOBL nibbles<>(SB), RODATA|NOPTR, $40

// BUCKET replaces the counts in v by their buckets. The low nibble needs no mask:
// VPSHUFB ignores bits 4 to 6 and gives 0 for bit 7, where the high nibble decides.
#define BUCKET(v, tmp, low, high, mask) \
	VPSRLW  $4, v, tmp;     \
	AND     mask, tmp, tmp; \
	VPSHUFB tmp, high, tmp; \
	VPSHUFB v, low, v;      \
	VPMAXUB tmp, v, v

#define AND VPANDQ

// func skipKnownAVX512(counters, unseen *byte, n int) int
TEXT ·skipKnownAVX512(SB), NOSPLIT, $0-32
	MOVQ            counters+0(FP), SI
	MOVQ            unseen+8(FP), DI
	MOVQ            n+16(FP), CX
	VBROADCASTI32X4 nibbles<>+0(SB), Z12
	VBROADCASTI32X4 nibbles<>+16(SB), Z13
	VPBROADCASTQ    nibbles<>+32(SB), Z14
	XORQ            AX, AX
	PCALIGN         $64

loop:
	VMOVDQU64  (SI)(AX*1), Z0
	VMOVDQU64  64(SI)(AX*1), Z1
	VMOVDQU64  128(SI)(AX*1), Z2
	VMOVDQU64  192(SI)(AX*1), Z3
	VPORQ      Z0, Z1, Z4
	VPTERNLOGQ $0xfe, Z2, Z3, Z4 // Z4 |= Z2 | Z3
	VPTESTMQ   Z4, Z4, K1
	KORTESTW   K1, K1
	JNZ        used

next:
	ADDQ $256, AX
	CMPQ AX, CX
	JB   loop

done:
	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET

used:
	BUCKET(Z0, Z4, Z12, Z13, Z14)
	BUCKET(Z1, Z5, Z12, Z13, Z14)
	BUCKET(Z2, Z6, Z12, Z13, Z14)
	BUCKET(Z3, Z7, Z12, Z13, Z14)
	VPANDQ     (DI)(AX*1), Z0, Z0
	VPTERNLOGQ $0xf8, 64(DI)(AX*1), Z1, Z0 // Z0 |= Z1 & unseen
	VPTERNLOGQ $0xf8, 128(DI)(AX*1), Z2, Z0
	VPTERNLOGQ $0xf8, 192(DI)(AX*1), Z3, Z0
	VPTESTMQ   Z0, Z0, K1
	KORTESTW   K1, K1
	JZ         next
	JMP        done

#undef AND
#define AND VPAND

#define TABLES \
	VBROADCASTI128 nibbles<>+0(SB), Y12;  \
	VBROADCASTI128 nibbles<>+16(SB), Y13; \
	VPBROADCASTQ   nibbles<>+32(SB), Y14

// NEWS adds to Y8 the unseen buckets of the counts in v, which came from offset off.
#define NEWS(v, off) \
	BUCKET(v, Y9, Y12, Y13, Y14); \
	VPAND off(DI)(AX*1), v, v;    \
	VPOR  v, Y8, Y8

// func skipKnownAVX2(counters, unseen *byte, n int) int
TEXT ·skipKnownAVX2(SB), NOSPLIT, $0-32
	MOVQ    counters+0(FP), SI
	MOVQ    unseen+8(FP), DI
	MOVQ    n+16(FP), CX
	TABLES
	XORQ    AX, AX
	PCALIGN $64

loop:
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU 32(SI)(AX*1), Y1
	VMOVDQU 64(SI)(AX*1), Y2
	VMOVDQU 96(SI)(AX*1), Y3
	VPOR    Y0, Y1, Y4
	VPOR    Y2, Y3, Y5
	VPOR    Y4, Y5, Y4
	VPTEST  Y4, Y4
	JNZ     used

next:
	ADDQ $128, AX
	CMPQ AX, CX
	JB   loop

done:
	VZEROUPPER
	ANDQ $-256, AX
	MOVQ AX, ret+24(FP)
	RET

used:
	VPXOR  Y8, Y8, Y8
	NEWS(Y0, 0)
	NEWS(Y1, 32)
	NEWS(Y2, 64)
	NEWS(Y3, 96)
	VPTEST Y8, Y8
	JZ     next
	JMP    done

// func bucketAVX2(dst, src *byte, n int) bool
TEXT ·bucketAVX2(SB), NOSPLIT, $0-25
	MOVQ    dst+0(FP), DI
	MOVQ    src+8(FP), SI
	MOVQ    n+16(FP), CX
	TABLES
	VPXOR   Y8, Y8, Y8
	XORQ    AX, AX
	PCALIGN $64

loop:
	VMOVDQU (SI)(AX*1), Y0
	VMOVDQU 32(SI)(AX*1), Y1
	VPOR    Y0, Y1, Y2
	VPOR    Y2, Y8, Y8
	BUCKET(Y0, Y2, Y12, Y13, Y14)
	BUCKET(Y1, Y3, Y12, Y13, Y14)
	VMOVDQU Y0, (DI)(AX*1)
	VMOVDQU Y1, 32(DI)(AX*1)
	ADDQ    $64, AX
	CMPQ    AX, CX
	JB      loop
	VPTEST  Y8, Y8
	SETNE   ret+24(FP)
	VZEROUPPER
	RET
