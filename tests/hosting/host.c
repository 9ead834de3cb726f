// Embeds the VM at argv[1]. The scenario is argv[2], and the other words are the VM's options.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MB ((size_t) 1 << 20)

static void *library;
static JavaVM *vm;
static JNIEnv *env;
static char *guarded;

static jint JNICALL print_hook(FILE *file, const char *format, va_list list) {
    fputs("hook: ", stdout);
    return vfprintf(stdout, format, list);
}

static void JNICALL exit_hook(jint status) { printf("exit hook: %d\n", status); }
static void JNICALL abort_hook(void) { puts("abort hook"); }
static void on_interrupt(int signal) { puts("the host's handler"); }

static void on_fault(int signal, siginfo_t *info, void *context) {
    if (info->si_addr != guarded) _exit(70);
    mprotect(guarded, 4096, PROT_READ | PROT_WRITE);
}

static jint create(int count, char **words, jboolean is_lenient) {
    JavaVMOption options[count + 3];
    options[0] = (JavaVMOption) {"vfprintf", print_hook};
    options[1] = (JavaVMOption) {"exit", exit_hook};
    options[2] = (JavaVMOption) {"abort", abort_hook};
    for (int i = 0; i < count; i++) options[3 + i] = (JavaVMOption) {words[i]};
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, count + 3, options, is_lenient};
    jint status = ((__typeof__(&JNI_CreateJavaVM)) dlsym(library, "JNI_CreateJavaVM"))(&vm, (void **) &env, &arguments);
    printf("create: %d\n", status);
    return status;
}

static int vm_count(void) {
    JavaVM *found;
    jsize count;
    ((__typeof__(&JNI_GetCreatedJavaVMs)) dlsym(library, "JNI_GetCreatedJavaVMs"))(&found, 1, &count);
    return count;
}

static void call(JNIEnv *env, const char *name) {
    jclass class = (*env)->FindClass(env, "Main");
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, name, "()V"));
    (*env)->ExceptionDescribe(env);
}

static void *work_attached(void *unused) {
    JNIEnv *own;
    (*vm)->AttachCurrentThread(vm, (void **) &own, NULL);
    call(own, "work");
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

static void *destroy(void *unused) {
    printf("destroy: %d\n", (*vm)->DestroyJavaVM(vm));
    return NULL;
}

static void *crash(void *unused) { return *(void *volatile *) 8; }

static void on_thread(void *(*work)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}

int main(int count, char **words) {
    setvbuf(stdout, NULL, _IONBF, 0);
    const char *scenario = words[2];
    int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
    if (!strcmp(scenario, "crowded")) {
        for (size_t at = 32 * MB; at < 40960 * MB; at += 48 * MB)
            mmap((void *) at, 4096, PROT_READ, anonymous | MAP_FIXED_NOREPLACE, -1, 0);
    }
    if (!strcmp(scenario, "chain")) {
        guarded = mmap(NULL, 4096, PROT_NONE, anonymous, -1, 0);
        sigaction(SIGSEGV, &(struct sigaction) {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    }
    signal(SIGINT, on_interrupt);
    library = dlopen(words[1], RTLD_NOW);
    if (!library) return puts(dlerror()), 1;
    if (!strcmp(scenario, "retry")) {
        create(1, (char *[]) {"-Xnothing"}, JNI_FALSE);
        create(1, (char *[]) {"-Xmx64t"}, JNI_FALSE);
        create(1, (char *[]) {"-Xmx64g"}, JNI_FALSE);
    }
    if (create(count - 3, words + 3, !strcmp(scenario, "retry"))) {
        raise(SIGINT);
        return printf("VMs: %d\n", vm_count()), 0;
    }
    signal(SIGTERM, on_interrupt);
    call(env, "work");
    on_thread(work_attached);
    printf("MAP_32BIT: %d\n", mmap(NULL, 32 * MB, PROT_NONE, anonymous | MAP_32BIT, -1, 0) != MAP_FAILED);
    if (guarded) printf("guarded: %d\n", *(volatile char *) guarded);
    if (!strcmp(scenario, "exit")) call(env, "leave");
    if (!strcmp(scenario, "fatal")) (*env)->FatalError(env, "enough");
    if (!strcmp(scenario, "crash")) on_thread(crash);
    if (!strcmp(scenario, "return")) {
        if (!fork()) exit(0);
        return wait(NULL) < 0;
    }
    (*vm)->DetachCurrentThread(vm);
    on_thread(destroy);
    raise(SIGINT);
    raise(SIGTERM);
    printf("VMs: %d, attach: %d\n", vm_count(), (*vm)->AttachCurrentThread(vm, (void **) &env, NULL));
    return 0;
}
