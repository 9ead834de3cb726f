#include <jni.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int inside;

JNIEXPORT void JNICALL Java_LongCriticalRegions_stay(JNIEnv *env, jclass self, jintArray array, jint milliseconds) {
    void *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    inside++;
    usleep(milliseconds * 1000);
    inside--;
    (*env)->ReleasePrimitiveArrayCritical(env, array, elements, 0);
}

JNIEXPORT jint JNICALL Java_LongCriticalRegions_inside(JNIEnv *env, jclass self) {
    return inside;
}
