"""Where answers come from: a Python function, a service behind HTTP, or stored answers."""
