// Runs the job of guarded.cpp, which gets an exception if there is an argument.
volatile unsigned sink;
unsigned kinds[4] = {0, 1, 3, 4};
static bool throws;

void job(long rounds);

void set_up() {
  if (throws)
    throw 1;
}

int main(int count, char **) {
  throws = count > 1;
  for (int i = 0; i < (throws ? 1 : 15000); i++)
    job(20000);
}
