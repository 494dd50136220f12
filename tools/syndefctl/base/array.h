/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow. All zeroes is an empty one. */
#ifndef SYNDEFCTL_BASE_ARRAY_H
#define SYNDEFCTL_BASE_ARRAY_H

#include <stdlib.h>
#include <string.h>

#include "base/fail.h"

#define DECLARE_ARRAY(name, type) struct { typeof(type) *at; size_t count, room; } name

static inline void *array_make_room(void *at, size_t *room, size_t wanted, size_t size)
{
	if (at && wanted <= *room)
		return at;
	*room = wanted > 2 * *room ? wanted : 2 * *room;
	return xreallocarray(at, *room, size);
}

#define array_reserve(array, n) \
	((array)->at = array_make_room((array)->at, &(array)->room, (array)->count + (n), \
				       sizeof(*(array)->at)))

/* Add @n zeroed elements and return the first. Pointers to older ones go stale. */
#define array_extend(array, n) ({							\
	__auto_type array_ = (array);							\
	size_t n_ = (n);								\
											\
	array_reserve(array_, n_);							\
	memset(array_->at + array_->count, 0, n_ * sizeof(*array_->at));		\
	array_->count += n_;								\
	array_->at + array_->count - n_;						\
})

#define array_add(array) array_extend(array, 1)

#define array_for_each(item, array)							\
	for (__auto_type item = (array)->at;						\
	     item && item < (array)->at + (array)->count; item++)

#endif /* SYNDEFCTL_BASE_ARRAY_H */
