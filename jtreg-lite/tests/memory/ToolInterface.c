#include <jvmti.h>
#include <stdatomic.h>

#define NATIVE(type, name, ...) JNIEXPORT type Java_ToolInterface_##name(JNIEnv *env, jclass self, ##__VA_ARGS__)
#define TI(function, ...) (*ti)->function(ti, __VA_ARGS__)

static jvmtiEnv *ti;
static atomic_int freed, samples;

static void on_free(jvmtiEnv *own, jlong tag) { freed++; }

static void on_sample(jvmtiEnv *own, JNIEnv *env, jthread thread, jobject object, jclass type, jlong size) { samples++; }

static jintArray ints(JNIEnv *env, const jint *values, int count) {
    jintArray array = (*env)->NewIntArray(env, count);
    (*env)->SetIntArrayRegion(env, array, 0, count, values);
    return array;
}

NATIVE(void, start) {
    JavaVM *vm;
    (*env)->GetJavaVM(env, &vm);
    (*vm)->GetEnv(vm, (void **)&ti, JVMTI_VERSION_11);
    jvmtiCapabilities wanted = {
        .can_tag_objects = 1, .can_generate_object_free_events = 1, .can_generate_sampled_object_alloc_events = 1};
    jvmtiEventCallbacks callbacks = {.ObjectFree = on_free, .SampledObjectAlloc = on_sample};
    TI(AddCapabilities, &wanted);
    TI(SetEventCallbacks, &callbacks, sizeof callbacks);
    TI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
}

NATIVE(void, tag, jobject object, jlong tag) { TI(SetTag, object, tag); }

NATIVE(jlong, tagOf, jobject object) {
    jlong tag = -1;
    TI(GetTag, object, &tag);
    return tag;
}

NATIVE(jint, freed) { return freed; }

static jint count_object(jlong class_tag, jlong size, jlong *tag, jint length, void *totals) {
    ((jint *)totals)[0]++;
    return JVMTI_VISIT_OBJECTS;
}

static jint add_field(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong *tag,
                      jvalue value, jvmtiPrimitiveType type, void *totals) {
    ((jint *)totals)[1] += value.i;
    return JVMTI_VISIT_OBJECTS;
}

NATIVE(jintArray, census, jclass type) {
    jvmtiHeapCallbacks callbacks = {.heap_iteration_callback = count_object, .primitive_field_callback = add_field};
    jint totals[2] = {0, 0};
    TI(IterateThroughHeap, 0, type, &callbacks, totals);
    return ints(env, totals, 2);
}

static jint count_field(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong from_class_tag,
                        jlong size, jlong *tag, jlong *from_tag, jint length, void *total) {
    *(jint *)total += kind == JVMTI_HEAP_REFERENCE_FIELD && info->field.index == 0;
    return JVMTI_VISIT_OBJECTS;
}

NATIVE(jint, reachable, jobject from, jclass type) {
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = count_field};
    jint total = 0;
    TI(FollowReferences, 0, type, from, &callbacks, &total);
    return total;
}

NATIVE(jstring, methodAt, jthread thread, jint depth) {
    jvmtiFrameInfo frame;
    jint count;
    char *name;
    TI(GetStackTrace, thread, depth, 1, &frame, &count);
    TI(GetMethodName, frame.method, &name, NULL, NULL);
    jstring result = (*env)->NewStringUTF(env, name);
    TI(Deallocate, (unsigned char *)name);
    return result;
}

NATIVE(void, sample, jboolean is_on) {
    TI(SetHeapSamplingInterval, 64 << 10);
    TI(SetEventNotificationMode, is_on ? JVMTI_ENABLE : JVMTI_DISABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, NULL);
}

NATIVE(jint, samples) { return samples; }

NATIVE(jintArray, errors, jthread unstarted) {
    jint number;
    char *text;
    jvmtiCapabilities too_late = {.can_generate_breakpoint_events = 1};
    jint errors[] = {
        TI(GetFrameCount, unstarted, &number),
        TI(GetFrameCount, self, &number),
        TI(GetFrameCount, NULL, NULL),
        TI(GetClassSignature, unstarted, &text, NULL),
        TI(GetMethodName, NULL, &text, NULL, NULL),
        TI(SuspendThread, unstarted),
        TI(AddCapabilities, &too_late),
        TI(SetSystemProperty, "java.class.path", "."),
        TI(SetEventNotificationMode, JVMTI_ENABLE, 1000, NULL),
    };
    return ints(env, errors, sizeof errors / sizeof *errors);
}
