// Static functions that other code refers to by their symbols.

static int aliased(void) { return 1; }
int by_alias(void) __attribute__((alias("aliased")));

static int (*resolver(void))(void) { return aliased; }
int by_ifunc(void) __attribute__((ifunc("resolver")));

static int labelled(void) __asm__("its_label");
__attribute__((used)) static int labelled(void) { return 2; }
__asm__(".globl by_label\nby_label: jmp its_label");

__attribute__((used)) static int named(void) { return 3; }
__asm__(".globl by_name\nby_name: jmp named");
