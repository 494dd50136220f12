/* SPDX-License-Identifier: GPL-2.0 */
/* A flood's signature, in the forms that other filters take. */
#ifndef SYNDEFCTL_OUTPUT_SIGNATURE_H
#define SYNDEFCTL_OUTPUT_SIGNATURE_H

#include "output/print.h"

/* Add "description", "rule" and "filter" to a row of /proc/net/syndef/signatures. */
void signature_translate(struct json_object *signature);

#endif /* SYNDEFCTL_OUTPUT_SIGNATURE_H */
