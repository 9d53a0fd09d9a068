# Sets __cloneprune_level to the highest x86-64 level that the CPU, the OS and CLONEPRUNE_LEVEL allow.
# SPDX-License-Identifier: CC0-1.0
	.att_syntax
	# Outside the group, as guards need their byte even after objcopy has made it local.
	.section .bss.__cloneprune_level,"aw",@nobits
	.weak	__cloneprune_level
	.hidden	__cloneprune_level
	.type	__cloneprune_level, @object
	.size	__cloneprune_level, 1
__cloneprune_level:
	.zero	1

	.section .init_array.00050,"awG",@init_array,__cloneprune_level,comdat
	.p2align 3
	.quad	__cloneprune_detect

	.section .rodata.__cloneprune_level,"aG",@progbits,__cloneprune_level,comdat
.Lcloneprune_variable:
	.asciz	"CLONEPRUNE_LEVEL="

	.section .text.startup.__cloneprune_level,"axG",@progbits,__cloneprune_level,comdat
	.weakref .Lcloneprune_environ, __environ
	.type	__cloneprune_detect, @function
__cloneprune_detect:
	.cfi_startproc
	endbr64
	movq	%rbx, %r11
	.cfi_register %rbx, %r11
	xorl	%r8d, %r8d		# The level so far.
	xorl	%eax, %eax
	cpuid
	movl	%eax, %r9d		# The highest leaf.
	movl	$1, %eax
	cpuid
	movl	%ecx, %esi
	notl	%esi			# From here on, set bits are missing features.
	testl	$0x00982201, %esi	# SSE3, SSSE3, CX16, SSE4.1, SSE4.2, POPCNT
	jnz	1f
	movb	$2, %r8b
	testl	$0x3c401000, %esi	# FMA, MOVBE, XSAVE, OSXSAVE, AVX, F16C
	jnz	1f
	cmpl	$7, %r9d
	jb	1f
	movl	$0x80000001, %eax
	cpuid
	testb	$0x20, %cl		# LZCNT
	jz	1f
	movl	$7, %eax
	xorl	%ecx, %ecx
	cpuid
	notl	%ebx
	xorl	%ecx, %ecx
	xgetbv
	notl	%eax
	testl	$0x128, %ebx		# BMI1, AVX2, BMI2
	jnz	1f
	testb	$0x06, %al		# The OS saves XMM and YMM.
	jnz	1f
	movb	$3, %r8b
	testl	$0xd0030000, %ebx	# AVX-512 F, DQ, CD, BW, VL
	jnz	1f
	testb	$0xe0, %al		# The OS saves the masks and ZMM.
	jnz	1f
	movb	$4, %r8b
1:	movq	%r11, %rbx
	.cfi_restore %rbx

	# A program may have its own getenv, which need not work this early.
	movq	.Lcloneprune_environ@GOTPCREL(%rip), %rdi
	testq	%rdi, %rdi
	jz	5f
	movq	(%rdi), %rdi
	testq	%rdi, %rdi
	jz	5f
2:	movq	(%rdi), %rsi
	addq	$8, %rdi
	testq	%rsi, %rsi
	jz	5f
	leaq	.Lcloneprune_variable(%rip), %rdx
3:	movb	(%rdx), %al
	cmpb	%al, (%rsi)
	jne	2b
	incq	%rsi
	incq	%rdx
	cmpb	$0, (%rdx)
	jne	3b
	cmpb	$0, (%rsi)
	je	5f

	# A value that ends in v2, v3 or v4 caps the level there. Any other means the baseline.
4:	incq	%rsi
	cmpb	$0, (%rsi)
	jne	4b
	movzwl	-2(%rsi), %eax
	orb	$0x20, %al
	subw	$0x3076, %ax		# "v0"
	rolw	$8, %ax
	xorl	%edx, %edx
	cmpl	$4, %eax
	cmova	%edx, %eax
	cmpl	%r8d, %eax
	cmovb	%eax, %r8d
5:	movb	%r8b, __cloneprune_level(%rip)
	ret
	.cfi_endproc
	.size	__cloneprune_detect, .-__cloneprune_detect
	.skip	(__cloneprune_detect-.)&63, 0xcc	# Other code keeps its place within its cache lines.
