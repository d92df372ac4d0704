/* Wine 8 lacks this DLL, which Hypothesis needs. Windows declares RtlGenRandom by this number. */
#include <stddef.h>

/* NOLINTBEGIN(readability-identifier-naming): Windows names them */
unsigned char SystemFunction036(void* bytes, unsigned long count);

int ProcessPrng(void* bytes, size_t count) { return SystemFunction036(bytes, count); }
/* NOLINTEND(readability-identifier-naming) */
