/* Marks what a shared fdsc exports; everything else is hidden. */
#ifndef FDSC_EXPORT_H
#define FDSC_EXPORT_H

#define FDSC_EXPORT __attribute__((visibility("default")))

#endif
