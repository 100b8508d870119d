# A 32-bit program that says "ready" and waits, with no C library.
        .globl _start
_start: mov $172, %eax          # prctl(PR_SET_PTRACER, any)
        mov $0x59616d61, %ebx
        mov $-1, %ecx
        int $0x80
        mov $4, %eax            # write
        mov $1, %ebx
        mov $text, %ecx
        mov $6, %edx
        int $0x80
        mov $29, %eax           # pause
        int $0x80
text:   .ascii "ready\n"
