CFLAGS = -O2
CXXFLAGS = -O2
app: main.o libinterpret.a
	$(CXX) $(LDFLAGS) $^ -o $@
libinterpret.a: interpret.o
	$(AR) rcs $@ $^
