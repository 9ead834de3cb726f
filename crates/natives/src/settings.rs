//! What the command line decides for native methods, and the system properties that come from the VM.

use crate::typed::Native;
use davit_flags::Flags;
use davit_runtime::vm;
use parking_lot::RwLock;
use std::ffi::{CStr, OsString};
use std::sync::OnceLock;

/// Start scripts and libraries look for "64-Bit" in it.
pub const VM_NAME: &str = "davit 64-Bit Server VM";

pub struct Settings {
    /// The diagnostic bean can change some of them.
    pub flags: RwLock<Flags>,
    pub vm_version: String,
    /// The command line's system properties, and then those that agents have set.
    pub properties: RwLock<Vec<(OsString, OsString)>>,
    /// The value of `java.vm.info`, such as `mixed mode`.
    pub vm_info: &'static str,
    pub vm_arguments: Vec<OsString>,
    /// Whether assertions are enabled in a class or, when the name ends in `...`, in a package. Later entries win.
    pub assertions: Vec<(String, bool)>,
    pub user_assertions: bool,
    pub system_assertions: bool,
    /// The count may change while the VM runs.
    pub processors: Box<dyn Fn() -> usize + Send + Sync>,
    pub max_local_capacity: i32,
    /// After each native method.
    pub restores_floating_point_mode: bool,
    pub disable_explicit_gc: bool,
    pub reduce_signal_usage: bool,
    /// Whether other processes may attach.
    pub attach: bool,
    /// Whether they may load agents. Unless that is said, the JDK warns of each.
    pub dynamic_agents: Option<bool>,
    /// The native methods that the layers above implement, by the name of their class.
    pub more_natives: fn(&[u8]) -> &'static [Native],
    /// A native method's name without what agents have put before it, if they have.
    pub without_native_prefixes: fn(&[u8]) -> Option<&[u8]>,
    /// The address of a function in an agent's library.
    pub find_in_agents: fn(&CStr) -> Option<usize>,
    /// A new `jvmtiEnv*`, if `GetEnv` is given a version of JVM TI that the JDK knows.
    pub tool_interface: fn(version: i32) -> Option<usize>,
    /// What `--stats` prints: each counter's label and value.
    pub counters: fn() -> Vec<(String, u64)>,
    pub describe_cache: fn() -> String,
    /// Runs when the VM is about to end, on a thread that is running.
    pub before_exit: Box<dyn Fn() + Send + Sync>,
    /// `DestroyJavaVM`, for a thread that is not attached. `None` if the VM is the launcher's to end.
    pub destroy: Option<fn() -> bool>,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

pub(crate) fn set(settings: Settings) {
    assert!(SETTINGS.set(settings).is_ok(), "native methods are configured once");
}

pub fn settings() -> &'static Settings {
    SETTINGS.get().expect("native methods have been configured")
}

const SYSTEM_LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:\
                                   /usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";

impl Settings {
    /// The main class or the jar, and the program's arguments.
    pub fn command(&self) -> OsString {
        let properties = self.properties.read();
        properties.iter().find(|(name, _)| name == "sun.java.command").map(|it| it.1.clone()).unwrap_or_default()
    }

    pub fn arguments(&self) -> OsString {
        self.vm_arguments.join(" ".as_ref())
    }

    /// The VM's properties, then the command line's. Of two with one name, the class library takes the later.
    pub fn system_properties(&self) -> Vec<(OsString, OsString)> {
        let config = &vm().config;
        let mut library_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        library_path.push(if library_path.is_empty() { "" } else { ":" });
        library_path.push(SYSTEM_LIBRARY_PATH);
        let own = [
            ("java.home", config.java_home.clone().into()),
            ("sun.boot.library.path", config.java_home.join("lib").into()),
            ("java.library.path", library_path),
            ("java.class.path", "".into()),
            ("java.vm.name", VM_NAME.into()),
            ("java.vm.vendor", "davit".into()),
            ("java.vm.version", self.vm_version.clone().into()),
            ("java.vm.info", self.vm_info.into()),
            ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
            ("java.vm.specification.vendor", "Oracle Corporation".into()),
            ("java.vm.specification.version", config.release.to_string().into()),
            ("java.vm.compressedOopsMode", "Zero based".into()),
            ("jdk.debug", "release".into()),
            ("sun.management.compiler", "davit Cranelift compiler".into()),
        ];
        let is_true = |name: &str| name != "sun.management.compiler" || vm().policy.is_some();
        let own = own.into_iter().filter(|(name, _)| is_true(name));
        let own = own.chain(
            config.origin.clone().map(|jdk| (davit_runtime::services::classes::linker::ORIGIN_PROPERTY, jdk.into())),
        );
        own.map(|(name, value)| (name.into(), value)).chain(self.properties.read().iter().cloned()).collect()
    }

    /// The directives for packages, without their `...`, or else those for classes.
    pub(crate) fn assertion_directives(&self, packages: bool) -> impl DoubleEndedIterator<Item = (&str, bool)> {
        let wanted = self.assertions.iter().filter(move |(name, _)| name.ends_with("...") == packages);
        wanted.map(|(name, enabled)| (name.strip_suffix("...").unwrap_or(name), *enabled))
    }
}
