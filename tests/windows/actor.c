// A program for the tests to run. It does what each pair of its arguments says, in order.
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static PROCESS_INFORMATION start(char *line) {
  STARTUPINFOA settings = {.cb = sizeof settings};
  PROCESS_INFORMATION process;
  if (!CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &settings, &process)) exit(99);
  return process;
}

static void await_file(const char *name) {
  for (int i = 0; i < 1200 && _access(name, 0); i++) Sleep(50);
}

// Starts the line, and once the file "started" is there, hands it an event in the way that a console does.
static int interrupt(char *line, UINT_PTR event) {
  PROCESS_INFORMATION process = start(line);
  void *routine = GetProcAddress(GetModuleHandleA("kernelbase.dll"), "CtrlRoutine");
  DWORD code;
  await_file("started");
  if (!CreateRemoteThread(process.hProcess, NULL, 0, routine, (void *)event, 0, NULL)) return 99;
  WaitForSingleObject(process.hProcess, 60000);
  GetExitCodeProcess(process.hProcess, &code);
  return code;
}

int main(int count, char **words) {
  int event = 0;
  _setmode(1, _O_BINARY);
  for (int i = 1; i + 1 < count; i += 2) {
    char *verb = words[i], *value = words[i + 1];
    unsigned byte;
    if (!strcmp(verb, "print")) printf("%s\r\n", value);
    else if (!strcmp(verb, "hex")) for (; sscanf(value, "%2x", &byte) == 1; value += 2) putchar(byte);
    else if (!strcmp(verb, "sleep")) Sleep(1000 * atoi(value));
    else if (!strcmp(verb, "touch")) fclose(fopen(value, "w"));
    else if (!strcmp(verb, "await")) await_file(value);
    else if (!strcmp(verb, "start")) start(value);
    else if (!strcmp(verb, "event")) event = atoi(value);
    else if (!strcmp(verb, "interrupt")) return interrupt(value, event);
    else if (!strcmp(verb, "exit")) ExitProcess(strtoul(value, NULL, 0));
    else return 99;
    if (fflush(stdout)) return 98;
  }
  return 0;
}
