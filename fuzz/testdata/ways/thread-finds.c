#include <pthread.h>
#include <semaphore.h>

static sem_t ready;

// The goal comes after the other threads have run code that leads nowhere.
static void *finder(void *unused) { sem_wait(&ready); if (in[1] == 1) goal(); return unused; }
static void *idler(void *unused) { busy(5); return unused; }

int main(void)
{
	pthread_t a, b;
	readInput();
	if (in[0] == 0) {
		busy(5);
		_exit(0);
	}
	sem_init(&ready, 0, 0);
	pthread_create(&a, NULL, finder, NULL);
	pthread_create(&b, NULL, idler, NULL);
	pthread_join(b, NULL);
	busy(in[2]);
	sem_post(&ready);
	pthread_join(a, NULL);
	return 0;
}
