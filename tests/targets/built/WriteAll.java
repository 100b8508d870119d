// Writes large blocks to its standard output until a line comes, while another thread keeps the collector at
// work. Then it says on standard error how many bytes that was.

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

public class WriteAll {
  static volatile byte[] garbage;

  public static void main(String[] arguments) throws IOException {
    Thread litterer = new Thread(() -> {
      for (;;) {
        garbage = new byte[1 << 20];
        java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
      }
    });
    litterer.setDaemon(true);
    litterer.start();
    FileChannel out = new FileOutputStream(FileDescriptor.out).getChannel();
    ByteBuffer block = ByteBuffer.allocateDirect(4_000_000);
    long meant = 0;
    // This ignores the count, so that a short one shows.
    for (; System.in.available() == 0; meant += block.capacity()) out.write(block.clear());
    System.err.println("meant " + meant + " bytes");
  }
}
