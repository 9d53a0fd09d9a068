// Stands in for a BIOS and a boot loader: Bochs has put the kernel and the initramfs into memory, and this
// enters the kernel by the PVH protocol. bochs_machine.py defines the names in capitals.

#define LOW(label) (0xf0000 + label - rom) // The ROM also shows just below 1 MiB.

        .code16
rom:    lgdtl   %cs:gdt_pointer - rom
        mov     $1, %eax
        mov     %eax, %cr0
        ljmpl   $8, $LOW(protected)

        .code32
protected:
        mov     $16, %eax
        mov     %eax, %ds
        mov     %eax, %es
        mov     %eax, %ss

        // Bochs loads the image in one piece, yet hands out its memory in the order of first use.
        // The image is where it belongs only if it is used first, and from end to end.
        mov     $IMAGE_START, %eax
1:      mov     (%eax), %edx
        add     $4096, %eax
        cmp     $INITRAMFS_START + INITRAMFS_SIZE + 4096, %eax
        jb      1b

        mov     $LOW(start_info), %ebx
        mov     $KERNEL_ENTRY, %eax
        jmp     *%eax

        .balign 8
gdt:    .quad   0, 0x00cf9b000000ffff, 0x00cf93000000ffff // Flat code and data.
gdt_pointer:
        .word   gdt_pointer - gdt - 1
        .long   LOW(gdt)

        .balign 8
start_info:
        .long   0x336ec578, 1, 0, 1 // Magic, version, flags, number of modules.
        .quad   LOW(module), LOW(command_line), 0, LOW(memory_map)
        .long   2, 0                // Entries in the memory map.
module: .quad   INITRAMFS_START, INITRAMFS_SIZE, 0, 0
memory_map:
        .quad   0, 0x9f000, 1
        .quad   0x100000, MEMORY_SIZE - 0x100000, 1
command_line:
        .asciz  COMMAND_LINE

        .code16
        .org    0xfff0 // Where the CPU starts.
        jmp     rom
        .org    0x10000
