// Rust's standard library imports ProcessPrng, which Debian 12's Wine lacks. This is its bcryptprimitives.dll.

#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) { return RtlGenRandom(bytes, (ULONG)length); }
