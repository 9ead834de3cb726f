//! Runs the program's main method, and then ends the VM as `java` does.

use davit_classfile::access::{ABSTRACT, PRIVATE};
use davit_flags::Origin;
use davit_natives::platform_string;
use davit_runtime::services::objects::exceptions::NO_SUCH_METHOD;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::services::{release, resolve};
use davit_runtime::{ClassRef, Handle, KnownMethod, Result, Thread, Value};
use davit_vm::options::{Options, Stream, Target};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::FileExt;

davit_runtime::known! {
    HELPER = "sun/launcher/LauncherHelper" {}
    VERSION = "java/lang/VersionProps" {}
}

static LOAD_MAIN: KnownMethod =
    KnownMethod::new(&HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
static SHOW_SETTINGS: KnownMethod = KnownMethod::new(&HELPER, "showSettings", "(ZLjava/lang/String;JJJ)V");
static LIST_MODULES: KnownMethod = KnownMethod::new(&HELPER, "listModules", "()V");
static DESCRIBE_MODULE: KnownMethod = KnownMethod::new(&HELPER, "describeModule", "(Ljava/lang/String;)V");
static PRINT_VERSION: KnownMethod = KnownMethod::new(&VERSION, "print", "(Z)V");

/// Before the VM starts, `java` refuses a jar that it cannot open, or that lacks the record which ends a zip file.
pub fn check_jar(target: &Target) -> std::result::Result<(), String> {
    const END_SIGNATURE: &[u8] = b"PK\x05\x06";
    const END_SIZE: u64 = 22;
    let Target::Jar(path) = target else { return Ok(()) };
    let file = File::open(path).map_err(|_| format!("Error: Unable to access jarfile {}", path.display()))?;
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let ends_within = |size: u64| {
        let mut tail = vec![0; size.min(length) as usize];
        file.read_exact_at(&mut tail, length.saturating_sub(size)).is_ok()
            && tail.windows(4).any(|it| it == END_SIGNATURE)
    };
    // A comment may follow the record.
    let is_zip = ends_within(END_SIZE) || ends_within(END_SIZE + u64::from(u16::MAX));
    if is_zip { Ok(()) } else { Err(format!("Error: Invalid or corrupt jarfile {}", path.display())) }
}

pub fn run(thread: &'static Thread, options: &Options) -> ! {
    let succeeded = thread.scope(|| run_target(thread, options)).unwrap_or(false);
    davit_vm::destroy(thread);
    thread.exit_process(if succeeded { 0 } else { 1 })
}

/// Says whether the exit status is 0.
fn run_target(thread: &Thread, options: &Options) -> Result<bool> {
    if let Some(option) = &options.show_settings {
        // For a size of 0, the JDK gives its own estimate.
        let given =
            |name| if options.flags.get(name).1 == Origin::CommandLine { options.flags.number(name) } else { 0 };
        let sizes = [given("InitialHeapSize"), given("MaxHeapSize"), davit_vm::stack_size(options) as u64];
        let [initial, max, stack] = sizes.map(|size| Value::Long(size as i64));
        thread.call(
            SHOW_SETTINGS.get(),
            &[true.into(), strings::from_rust(thread, option)?.into(), initial, max, stack],
        )?;
    }
    if let Some(stream) = options.show_version {
        thread.call(PRINT_VERSION.get(), &[(stream == Stream::Stderr).into()])?;
    }
    let mut arguments: Vec<&OsStr> = options.arguments.iter().map(AsRef::as_ref).collect();
    // The numbers are `LauncherHelper`'s launch modes.
    let (mode, what) = match &options.target {
        Target::Nothing | Target::MakeHome(_) | Target::CacheInfo | Target::CacheClear => return Ok(true),
        Target::FullVersion(_) | Target::InternalVersion | Target::Host => return Ok(true),
        Target::ListModules => return thread.call(LIST_MODULES.get(), &[]).map(|_| true),
        Target::DescribeModule(name) => {
            // The JDK exits if there is no such module.
            return thread.call(DESCRIBE_MODULE.get(), &[platform_string(thread, name)?.into()]).map(|_| true);
        }
        Target::Class(name) => (1, name.as_os_str()),
        Target::Jar(path) => (2, path.as_os_str()),
        Target::Module(name) => (3, name.as_os_str()),
        Target::Source(path) => {
            arguments.insert(0, path);
            (4, release::source_launcher().as_ref())
        }
    };
    let class = thread.call(LOAD_MAIN.get(), &[true.into(), mode.into(), platform_string(thread, what)?.into()])?;
    let class = class.reference().expect("the launcher exits when there is no main class").as_class();
    if options.dry_run {
        return Ok(true);
    }
    let arguments: Vec<_> =
        arguments.into_iter().map(|text| platform_string(thread, text).map(Some)).collect::<Result<_>>()?;
    let arguments = thread.new_array_of(known::STRING.get(), &arguments)?;
    call_main(thread, class, arguments).map(|_| true)
}

/// `LauncherHelper` has checked the method's form. Newer releases allow one without `static`, or without parameters.
fn call_main(thread: &Thread, class: ClassRef, arguments: Handle) -> Result<Value> {
    class.initialise(thread)?;
    let find = |descriptor| resolve::look_up_method(class, b"main", descriptor).filter(|main| !main.has(PRIVATE));
    let with_arguments = find(b"([Ljava/lang/String;)V");
    let main = with_arguments.or_else(|| find(b"()V")).ok_or_else(|| thread.throw(&NO_SUCH_METHOD, "main"))?;
    if !main.is_static() && (class.has(ABSTRACT) || class.declared_method(b"<init>", b"()V").is_none()) {
        return Err(thread.throw(&NO_SUCH_METHOD, format!("{class} cannot be instantiated without arguments")));
    }
    let receiver = (!main.is_static()).then(|| thread.construct(class, "()V", &[])).transpose()?;
    let values: Vec<_> = receiver.into_iter().chain(with_arguments.map(|_| arguments)).map(Value::from).collect();
    thread.call(main, &values)
}
