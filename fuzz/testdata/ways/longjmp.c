#include <setjmp.h>

static jmp_buf back;

APART _Noreturn static void leave(void) { busy(2); longjmp(back, 1); }
APART static void parse(void) { busy(in[1]); if (in[1] == 1) leave(); }

int main(void)
{
	readInput();
	if (setjmp(back)) {
		if (in[2] == 1)
			goal();
		else
			busy(5);
		_exit(0);
	}
	parse();
	busy(5);
	_exit(0);
}
