"""A handle that answers 200 to anything, as cheaply as Python can. It prints its port.

Given a certificate and a key, it speaks TLS.
"""

import contextlib
import re
import socket
import ssl
import sys


def answer(connection: socket.socket) -> None:
    request = b""
    while chunk := connection.recv(65536):
        request += chunk
        head, blank_line, body = request.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: *(\d+)", head)
        if blank_line and len(body) >= (int(length[1]) if length else 0):
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            return


def main() -> None:
    tls = None
    if len(sys.argv) == 3:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(sys.argv[1], sys.argv[2])
        # No client here resumes a session, and the time to issue tickets would count as theirs.
        tls.num_tickets = 0
    server = socket.create_server(("127.0.0.1", 0))
    print(server.getsockname()[1], flush=True)
    while True:
        plain, _ = server.accept()
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with (
            contextlib.suppress(OSError),
            plain,
            tls.wrap_socket(plain, server_side=True) if tls else plain as connection,
        ):
            answer(connection)


if __name__ == "__main__":
    main()
