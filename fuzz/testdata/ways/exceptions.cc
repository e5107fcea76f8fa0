struct Guard {
	APART ~Guard() { busy(1); if (in[3] == 1 && in[2] == 2) goal(); }
};

APART static void raise() { busy(2); if (in[1] == 1) throw 1; if (in[1] == 2) throw 'c'; }
APART static void pass() { Guard guard; raise(); exit(0); }

int main()
{
	readInput();
	if (in[0] == 0) {
		busy(5);
		_exit(1);
	}
	try {
		try {
			pass();
		} catch (char) {
			busy(2);
			if (in[2] == 1)
				throw 2;
		}
	} catch (int) {
		goal();
	}
	busy(5);
}
