#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <xmmintrin.h>

static JavaVM *vm;
static jclass test;

static void call(JNIEnv *env, const char *name) {
    (*env)->CallStaticVoidMethod(env, test, (*env)->GetStaticMethodID(env, test, name, "()V"));
}

JNIEXPORT jint JNI_OnLoad(JavaVM *loading, void *reserved) {
    JNIEnv *env;
    vm = loading;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    test = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "JniCallers"));
    return JNI_VERSION_1_8;
}

/* Gives whether the thread's own mask and mode have come back. */
static void *visit(void *unused) {
    const unsigned flush_and_round_up = 0xC040;
    sigset_t mask;
    sigfillset(&mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    _mm_setcsr(_mm_getcsr() | flush_and_round_up);
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **) &env, NULL);
    call(env, "visited");
    (*vm)->DetachCurrentThread(vm);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    return (void *) (long) (sigismember(&mask, SIGSEGV) && (_mm_getcsr() & flush_and_round_up) == flush_and_round_up);
}

JNIEXPORT jboolean JNICALL Java_JniCallers_visitFromOddThread(JNIEnv *env, jclass self) {
    pthread_t thread;
    void *is_restored;
    pthread_create(&thread, NULL, visit, NULL);
    pthread_join(thread, &is_restored);
    return is_restored != NULL;
}

/* Libraries detach their threads from the destructor of a key, which runs after those of thread-local variables. */
static void part(void *env) {
    call(env, "inspected");
    (*vm)->DetachCurrentThread(vm);
}

static void *stay_attached(void *unused) {
    JNIEnv *env;
    pthread_key_t key;
    (*vm)->AttachCurrentThread(vm, (void **) &env, NULL);
    pthread_key_create(&key, part);
    pthread_setspecific(key, env);
    call(env, "inspected");
    return NULL;
}

JNIEXPORT void JNICALL Java_JniCallers_callWhileThreadEnds(JNIEnv *env, jclass self) {
    pthread_t thread;
    pthread_create(&thread, NULL, stay_attached, NULL);
    pthread_join(thread, NULL);
}

JNIEXPORT void JNICALL Java_JniCallers_allocateInRegions(JNIEnv *env, jclass self, jintArray array, jint times) {
    for (int i = 0; i < times; i++) {
        jint *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
        (*env)->DeleteLocalRef(env, (*env)->NewByteArray(env, 10000));
        elements[0]++;
        (*env)->ReleasePrimitiveArrayCritical(env, array, elements, 0);
    }
}

JNIEXPORT void JNICALL Java_JniCallers_stayInRegion(JNIEnv *env, jclass self, jintArray array) {
    ((volatile jint *) (*env)->GetPrimitiveArrayCritical(env, array, NULL))[0] = 1;
    for (;;) pause();
}

/* Gives how far apart the references of a queue get, whose oldest is deleted as each new one arrives. */
JNIEXPORT jlong JNICALL Java_JniCallers_slide(JNIEnv *env, jclass self, jobject object) {
    jobject queue[100] = {0};
    long first = 0, spread = 0;
    for (int step = 0; step < 100000; step++) {
        (*env)->DeleteLocalRef(env, queue[step % 100]);
        queue[step % 100] = (*env)->NewLocalRef(env, object);
        first = first ? first : (long) queue[0];
        if (labs((long) queue[step % 100] - first) > spread) spread = labs((long) queue[step % 100] - first);
    }
    return spread;
}

JNIEXPORT jobject JNICALL Java_JniCallers_hoard(JNIEnv *env, jclass self, jobject object, jint count) {
    for (int i = 0; i < count; i++) object = (*env)->NewLocalRef(env, object);
    call(env, "collect");
    return object;
}

JNIEXPORT jboolean JNICALL Java_JniCallers_leaveAndReenter(JNIEnv *env, jclass self, jobject lock) {
    return (*env)->MonitorExit(env, lock) == JNI_OK && (*env)->MonitorEnter(env, lock) == JNI_OK;
}

static pthread_t worker;
static pthread_barrier_t meeting;

static void *work_at_exit(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThreadAsDaemon(vm, (void **) &env, NULL);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    jfieldID ticks = (*env)->GetStaticFieldID(env, test, "ticks", "J");
    jlong before = (*env)->GetStaticLongField(env, test, ticks);
    usleep(20000);
    long stands_still = (*env)->GetStaticLongField(env, test, ticks) == before && (*env)->NewStringUTF(env, "usable");
    (*vm)->DetachCurrentThread(vm);
    return (void *) stands_still;
}

static void at_exit(void) {
    JNIEnv *env;
    void *stands_still;
    pthread_barrier_wait(&meeting);
    pthread_join(worker, &stands_still);
    int has_ended = (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8) == JNI_EDETACHED;
    (*vm)->DetachCurrentThread(vm);
    _exit(stands_still && has_ended ? 0 : 2);
}

JNIEXPORT void JNICALL Java_JniCallers_enter(JNIEnv *env, jclass self, jobject lock) {
    (*env)->MonitorEnter(env, lock);
}

JNIEXPORT void JNICALL Java_JniCallers_handleExit(JNIEnv *env, jclass self) {
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_create(&worker, NULL, work_at_exit, NULL);
    pthread_barrier_wait(&meeting);
    atexit(at_exit);
}
