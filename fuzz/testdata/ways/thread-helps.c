#include <pthread.h>

// The thread's code leads to no goal, and yet main waits for it to end.
static void *helper(void *unused) { busy(5); if (in[2] == 1) pthread_exit(NULL); busy(1); return unused; }

int main(void)
{
	pthread_t thread;
	readInput();
	if (in[0] == 0) {
		busy(5);
		_exit(0);
	}
	pthread_create(&thread, NULL, helper, NULL);
	pthread_join(thread, NULL);
	if (in[1] == 1)
		goal();
	busy(5);
	return 0;
}
