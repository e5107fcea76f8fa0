static void first(void) { busy(2); if (in[1] == 1) goal(); }
static void second(void) { busy(3); }
__attribute__((destructor)) static void last(void) { busy(1); if (in[2] == 1) goal(); }
APART static void fail(void) { busy(2); exit(1); }

int main(void)
{
	readInput();
	if (in[0] == 0) {
		busy(5);
		_exit(0);
	}
	atexit(first);
	atexit(second);
	if (in[3] == 1)
		fail();
	busy(5);
	return 0;
}
