package main

import (
	"fmt"
	"syscall"
)

var count int

//go:noinline
func work() {
	for count >= 0 {
		count++
	}
}

//go:noinline
func solve() {
	work() // @solve
	count = 0
}

func main() {
	const setTracer, anyTracer = 0x59616d61, ^uintptr(0)
	syscall.RawSyscall(syscall.SYS_PRCTL, setTracer, anyTracer, 0)
	fmt.Println("ready")
	solve()
}
