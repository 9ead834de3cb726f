#include <jni.h>
#include <unistd.h>

JNIEXPORT jint JNICALL Java_LongCriticalRegions_stay(JNIEnv *env, jclass self, jintArray array) {
    volatile jint *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    jint count = 0;
    while (elements[1] == 0) {
        elements[0] = ++count;
        usleep(200);
    }
    (*env)->ReleasePrimitiveArrayCritical(env, array, (void *) elements, 0);
    return count;
}
