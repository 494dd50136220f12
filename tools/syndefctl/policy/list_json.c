// SPDX-License-Identifier: GPL-2.0
/* The JSON in which AWS, Google, Cloudflare and Spamhaus publish their ranges. */
#include <json-c/json.h>

#include "policy/list.h"

/* json-c holds a whole value in memory, at nearly a kilobyte for each object. */
#define JSON_MAX_MIB		16
#define JSON_MAX_OBJECTS	200000

#define JSON_SPACE		" \t\r\n"

/* A member with one of these names holds an address, or an array of them. */
static const char * const address_members[] = {
	"ip_prefix", "ipv6_prefix",	/* AWS */
	"ipv4Prefix", "ipv6Prefix",	/* Google */
	"ipv4_cidrs", "ipv6_cidrs",	/* Cloudflare */
	"cidr",				/* Spamhaus */
};

struct json_reader {
	struct list *list;
	const char *source;		/* the text of the value */
	bool has_addresses;
};

bool list_is_json(const char *start)
{
	return *start == '{' ||
	       (*start == '[' && strchr("{\"]", start[1 + strspn(start + 1, JSON_SPACE)]));
}

/* json-c keeps no positions, so a wrong string is looked up in the text to find its line. */
static void refuse_json_value(struct json_reader *reader, json_object *value, const char *expected)
{
	const char *spelling = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
	const char *place = strstr(reader->source, spelling);

	if (place)
		reader->list->text.line += text_count_lines(reader->source, place - reader->source);
	text_expected(&reader->list->text, expected, json_object_get_string(value) ?: "null");
}

static void add_json_address(struct json_reader *reader, json_object *value)
{
	const char *string = json_object_get_string(value), *expected = ADDRESS_EXPECTED;
	struct prefix prefix;

	if (string && strlen(string) == (size_t)json_object_get_string_len(value))
		expected = list_parse_field(string, &prefix);
	if (expected)
		refuse_json_value(reader, value, expected);
	else
		list_add(reader->list, &prefix, string);
}

static void add_json_addresses(struct json_reader *reader, json_object *value)
{
	if (!json_object_is_type(value, json_type_array)) {
		add_json_address(reader, value);
		return;
	}
	for (size_t i = 0; i < json_object_array_length(value) && !reader->list->text.error; i++)
		add_json_address(reader, json_object_array_get_idx(value, i));
}

/* Choices look at the members beside the address, such as "service" and "region". */
static bool is_chosen_object(struct choices *choices, json_object *object)
{
	bool chosen = true;

	array_for_each(choice, &choices->keys) {
		const char *value =
			json_object_get_string(json_object_object_get(object, choice->key));

		chosen &= value && choice_wants(choice, value);
	}
	return chosen;
}

/* Returns whether @object has addresses of its own. */
static bool read_json_entry(struct json_reader *reader, json_object *object)
{
	bool is_entry = false;

	for (size_t i = 0; i < ARRAY_SIZE(address_members); i++) {
		json_object *value = json_object_object_get(object, address_members[i]);

		if (!value)
			continue;
		is_entry = true;
		if (!reader->list->text.error && is_chosen_object(&reader->list->choices, object))
			add_json_addresses(reader, value);
	}
	reader->has_addresses |= is_entry;
	return is_entry;
}

static void search_json(struct json_reader *reader, json_object *value)
{
	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			search_json(reader, json_object_array_get_idx(value, i));
	} else if (json_object_is_type(value, json_type_object) &&
		   !read_json_entry(reader, value)) {
		json_object_object_foreach(value, name, member) {
			(void)name;
			search_json(reader, member);
		}
	}
}

static void read_json_value(struct json_reader *reader, json_object *value)
{
	const char *type = json_object_get_string(json_object_object_get(value, "type"));

	if (json_object_is_type(value, json_type_array) &&
	    !json_object_is_type(json_object_array_get_idx(value, 0), json_type_object)) {
		add_json_addresses(reader, value);
		return;
	}
	search_json(reader, value);
	/* Spamhaus has an object a line, and ends with one about the list itself. */
	if (!reader->has_addresses && (!type || strcmp(type, "metadata")))
		text_expected(&reader->list->text,
			      "JSON with an ip_prefix, ipv4Prefix, ipv4_cidrs, cidr or the like",
			      json_object_get_string(value));
}

/* The text goes to json-c in pieces, so that the limits stop it early. Sets *@len to its length. */
static json_object *parse_json_value(struct text *text, const char *source, size_t *len)
{
	enum json_tokener_error error = json_tokener_continue;
	json_tokener *tokener = must(json_tokener_new());
	json_object *value = NULL;
	size_t objects = 0;

	for (*len = 0; error == json_tokener_continue && source[*len];) {
		const char *piece = source + *len;
		size_t size = strnlen(piece, 256);

		value = json_tokener_parse_ex(tokener, piece, size);
		error = json_tokener_get_error(tokener);
		size = json_tokener_get_parse_end(tokener);
		*len += size;
		while (size--)
			objects += piece[size] == '{' || piece[size] == '[';
		if (*len > JSON_MAX_MIB << 20 || objects > JSON_MAX_OBJECTS) {
			text_error(text, "the JSON is past the limit of %d MiB or %d objects",
				   JSON_MAX_MIB, JSON_MAX_OBJECTS);
			break;
		}
	}
	json_tokener_free(tokener);
	if (error != json_tokener_success && !text->error) {
		text->line += text_count_lines(source, *len - !source[*len]);
		text_error(text, "the JSON is not valid: %s", error == json_tokener_continue ?
			   "it ends too soon" : json_tokener_error_desc(error));
	}
	return value;
}

void list_read_json(struct list *list)
{
	struct json_reader reader = { .list = list, .source = text_peek(&list->text) };
	json_object *value;
	size_t len;

	list->text.line++;
	value = parse_json_value(&list->text, reader.source, &len);
	if (!list->text.error)
		read_json_value(&reader, value);
	json_object_put(value);
	if (list->text.error)
		return;
	list->text.line--;
	text_skip_to(&list->text, reader.source + len + strspn(reader.source + len, ", \t"));
}
