"""Runs its arguments as the cells of a notebook, and prints what they print."""

import sys

from jupyter_client.manager import KernelManager

manager = KernelManager(transport="ipc", ip="kernel")
manager.kernel_spec.argv[0] = sys.executable
manager.start_kernel()
try:
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(timeout=120)
    for cell in sys.argv[1:]:
        if client.execute_interactive(cell, timeout=120)["content"]["status"] != "ok":
            sys.exit(1)
finally:
    manager.shutdown_kernel(now=True)
