#include <stddef.h>

enum { LENGTH = 2048 };
extern unsigned short keys[LENGTH];

int branchy_sum(const int *left, const int *right, int length);
size_t length_of(const char *text);
int search(unsigned short key);
void masked_copy(int *restrict to, const int *restrict from, int length);
void decode(int is_above, unsigned char *restrict row, const unsigned char *restrict above, int length);
void rotate_letters(unsigned char *text, int length);
unsigned long time_of_day(const char *text, int length, char separator);
