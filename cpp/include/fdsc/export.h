/* Marks what a shared fdsc exports; everything else is hidden. */
#ifndef FDSC_EXPORT_H
#define FDSC_EXPORT_H

#if defined(FDSC_BUILDING_DLL)
#define FDSC_EXPORT __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define FDSC_EXPORT __attribute__((visibility("default")))
#else
/* Only code is exported, which needs no dllimport: one header serves the static library and DLL. */
#define FDSC_EXPORT
#endif

#endif
