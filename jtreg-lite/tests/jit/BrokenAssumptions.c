#include <jni.h>

JNIEXPORT jobject JNICALL Java_BrokenAssumptions_allocate(JNIEnv *env, jclass holder, jclass wanted) {
    return (*env)->AllocObject(env, wanted);
}
