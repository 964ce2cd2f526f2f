// Leaves all the work to a library.
void in_library(void);

int main(void) { in_library(); }
