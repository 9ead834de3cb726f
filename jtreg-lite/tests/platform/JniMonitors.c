#include <jni.h>

JNIEXPORT jint JNICALL Java_JniMonitors_enter(JNIEnv *env, jclass self, jobject lock) {
    return (*env)->MonitorEnter(env, lock);
}

JNIEXPORT jint JNICALL Java_JniMonitors_exit(JNIEnv *env, jclass self, jobject lock) {
    return (*env)->MonitorExit(env, lock);
}
