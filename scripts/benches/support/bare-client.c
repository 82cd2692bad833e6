/* The floor for ros-notify's time: one POST to a loopback port, and nothing else.
   With no port it only starts and ends. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static const char request[] = "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}";
    char answer[512];
    if (argc != 2) return 0;
    struct sockaddr_in server = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return connect(fd, (struct sockaddr *)&server, sizeof server) != 0 ||
           write(fd, request, sizeof request - 1) < 0 || read(fd, answer, sizeof answer) <= 0;
}
