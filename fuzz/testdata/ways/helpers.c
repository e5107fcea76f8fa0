APART static int pick(int n) { busy(n); return n == 1; }
APART static int compare(const void *a, const void *b) { busy(2); return *(const char *)a - *(const char *)b; }
APART static void descend(int depth) { if (depth > 0) descend(depth - 1); else if (pick(in[3])) goal(); busy(1); }
static void (*volatile table[])(int) = {busy, descend, busy};

int main(void)
{
	readInput();
	if (pick(in[0])) {
		busy(5);
		return 1;
	}
	qsort(in, 2, 1, compare);
	table[in[1]](in[2]);
	busy(5);
	return 0;
}
