// Sets __cloneprune_level to 1 for SVE or 2 for SVE2, as the CPU, the OS and CLONEPRUNE_LEVEL allow.
// SPDX-License-Identifier: CC0-1.0
	// Outside the group, as guards need their byte even after objcopy has made it local.
	.section .bss.__cloneprune_level,"aw",%nobits
	.weak	__cloneprune_level
	.hidden	__cloneprune_level
	.type	__cloneprune_level, %object
	.size	__cloneprune_level, 1
__cloneprune_level:
	.zero	1

	.section .init_array.00050,"awG",%init_array,__cloneprune_level,comdat
	.p2align 3
	.xword	__cloneprune_detect

	.section .rodata.__cloneprune_level,"aG",%progbits,__cloneprune_level,comdat
.Lcloneprune_variable:
	.asciz	"CLONEPRUNE_LEVEL="

	.section .text.startup.__cloneprune_level,"axG",%progbits,__cloneprune_level,comdat
	.weakref .Lcloneprune_environ, __environ
	.p2align 2
	.type	__cloneprune_detect, %function
__cloneprune_detect:
	.cfi_startproc
	hint	34			// bti c
	stp	x19, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 19, -16
	.cfi_offset 30, -8
	mov	x0, 16			// AT_HWCAP
	bl	getauxval
	ubfx	x19, x0, 22, 1		// HWCAP_SVE; the level so far.
	mov	x0, 26			// AT_HWCAP2
	bl	getauxval
	and	x0, x19, x0, lsr 1	// HWCAP2_SVE2
	add	x19, x19, x0

	// A program may have its own getenv, which need not work this early.
	adrp	x0, :got:.Lcloneprune_environ
	ldr	x0, [x0, :got_lo12:.Lcloneprune_environ]
	cbz	x0, 5f
	ldr	x0, [x0]
	cbz	x0, 5f
2:	ldr	x1, [x0], 8
	cbz	x1, 5f
	adrp	x2, .Lcloneprune_variable
	add	x2, x2, :lo12:.Lcloneprune_variable
3:	ldrb	w3, [x2], 1
	cbz	w3, 4f
	ldrb	w4, [x1], 1
	cmp	w3, w4
	b.eq	3b
	b	2b

	// "sve" and "sve2", in any letter case, cap the level there. Any other value means the baseline.
4:	ldrb	w3, [x1], 1
	cbz	w3, 5f
	mov	x4, 0
6:	orr	w3, w3, 0x20
	orr	x4, x3, x4, lsl 8
	ldrb	w3, [x1], 1
	cbnz	w3, 6b
	mov	x5, 0x7665
	movk	x5, 0x73, lsl 16	// "sve"
	lsl	x6, x5, 8
	add	x6, x6, 0x32		// "sve2"
	cmp	x4, x6
	b.eq	5f
	cmp	x4, x5
	ccmp	x19, 0, 4, eq
	cset	x19, ne
5:	adrp	x0, __cloneprune_level
	strb	w19, [x0, :lo12:__cloneprune_level]
	ldp	x19, x30, [sp], 16
	.cfi_restore 30
	.cfi_restore 19
	.cfi_def_cfa_offset 0
	ret
	.cfi_endproc
	.size	__cloneprune_detect, .-__cloneprune_detect
