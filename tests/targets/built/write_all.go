// Writes a megabyte to a pipe, which is drained after a line of input, and says whether it all came.
package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
)

func init() { runtime.LockOSThread() }

func main() {
	const setPtracer = 0x59616d61
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	var ends [2]int
	syscall.Pipe(ends[:])
	data := bytes.Repeat([]byte("0123456"), 150000)
	came := make(chan []byte)
	go func() {
		fmt.Scanln()
		all, _ := io.ReadAll(os.NewFile(uintptr(ends[0]), "reader"))
		came <- all
	}()
	writer := os.NewFile(uintptr(ends[1]), "writer")
	fmt.Println("ready")
	writer.Write(data)
	writer.Close()
	fmt.Println(bytes.Equal(<-came, data))
}
