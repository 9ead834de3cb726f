//! Java agents: loading them, and showing them class files.

mod instrumentation;

pub(crate) use instrumentation::NATIVES;

use crate::java::call;
use crate::transformers::{self, Transformer};
use davit_classfile::Type;
use davit_natives::platform_string;
use davit_natives::settings::settings;
use davit_natives::support::{illegal_argument, optional_string, required};
use davit_runtime::model::Subject;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Global, Handle, KnownClass, Result, Thread, Value, vm};
use parking_lot::{Mutex, RwLock};
use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Acquire};

pub(crate) static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");
static JAR_FILE: KnownClass = KnownClass::new("java/util/jar/JarFile");
static URL_PARSER: KnownClass = KnownClass::new("sun/net/www/ParseUtil");
static IMPLEMENTATION: KnownClass = KnownClass::new("sun/instrument/InstrumentationImpl");

/// The JDK names one by its position here.
static AGENTS: RwLock<Vec<&'static Agent>> = RwLock::new(Vec::new());

/// The arrays are indexed by whether the transformers can run again.
struct Agent {
    jar: OsString,
    can_retransform: bool,
    instrumentation: OnceLock<Global>,
    has_transformers: [AtomicBool; 2],
    native_prefixes: Mutex<[Vec<Vec<u8>>; 2]>,
}

/// How an agent has been named, which decides what its manifest must have and which method starts it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    CommandLine,
    Attach,
    /// The manifest of the jar that is being run.
    Launcher,
}

fn system_loader(thread: &Thread) -> Result<Handle> {
    required(thread, call(thread, known::CLASS_LOADER.get(), "getSystemClassLoader", &[])?.reference())
}

pub(crate) fn append_to_class_path(thread: &Thread, jar: Handle) -> Result<()> {
    let loader = system_loader(thread)?;
    call(thread, loader.class(), "appendToClassPathForInstrumentation", &[loader.into(), jar.into()]).map(drop)
}

/// Loads the agent that `-javaagent:` is followed by, and runs its `premain`.
pub fn load_agent(thread: &Thread, option: &OsStr) -> Result<()> {
    load(thread, option, Origin::CommandLine)
}

fn load(thread: &Thread, option: &OsStr, origin: Origin) -> Result<()> {
    Package::open(thread, option, origin)?.start(thread)
}

/// An agent's jar, whose manifest names its class.
pub(crate) struct Package<'a> {
    jar: &'a OsStr,
    options: Option<&'a OsStr>,
    origin: Origin,
    manifest: Manifest<'a>,
    class: String,
}

impl<'a> Package<'a> {
    pub(crate) fn open(thread: &'a Thread, option: &'a OsStr, origin: Origin) -> Result<Package<'a>> {
        let mut parts = option
            .as_bytes()
            .splitn(if origin == Origin::Launcher { 1 } else { 2 }, |&byte| byte == b'=')
            .map(OsStr::from_bytes);
        let (jar, options) = (parts.next().unwrap_or_default(), parts.next());
        let manifest = Manifest::of(thread, platform_string(thread, jar)?)?;
        let attribute = match origin {
            Origin::CommandLine => "Premain-Class",
            Origin::Attach => "Agent-Class",
            Origin::Launcher => "Launcher-Agent-Class",
        };
        let missing = || illegal_argument(thread, format!("The manifest of {} has no {attribute}", jar.display()));
        Ok(Package { jar, options, origin, class: manifest.get(attribute)?.ok_or_else(missing)?, manifest })
    }

    pub(crate) fn start(self, thread: &Thread) -> Result<()> {
        let Package { jar, options, origin, manifest, class } = self;
        let folder = std::fs::canonicalize(jar).ok().and_then(|jar| Some(jar.parent()?.to_owned())).unwrap_or_default();
        for url in manifest.get("Boot-Class-Path")?.unwrap_or_default().split_whitespace() {
            let decoded = call(thread, URL_PARSER.get(), "decode", &[strings::from_rust(thread, url)?.into()])?;
            vm().boot_path.append(folder.join(PathBuf::from(strings::to_rust(required(thread, decoded.reference())?))));
        }
        if origin != Origin::Launcher {
            append_to_class_path(thread, platform_string(thread, jar)?)?;
        }
        let instrumentation = register(thread, jar, &manifest, origin)?;
        let (class, options) =
            (strings::from_rust(thread, &class)?, options.map(|it| platform_string(thread, it)).transpose()?);
        let starter =
            if origin == Origin::CommandLine { "loadClassAndCallPremain" } else { "loadClassAndCallAgentmain" };
        call(thread, IMPLEMENTATION.get(), starter, &[instrumentation.into(), class.into(), options.into()]).map(drop)
    }
}

/// Gives the new agent's `Instrumentation`.
fn register(thread: &Thread, jar: &OsStr, manifest: &Manifest, origin: Origin) -> Result<Handle> {
    call(thread, MODULES.get(), "loadModule", &[strings::from_rust(thread, "java.instrument")?.into()])?;
    let (can_redefine, can_retransform) =
        (manifest.allows("Can-Redefine-Classes")?, manifest.allows("Can-Retransform-Classes")?);
    let (instrumentation, has_transformers, native_prefixes) = Default::default();
    let agent = &*Box::leak(Box::new(Agent {
        jar: jar.into(),
        can_retransform,
        instrumentation,
        has_transformers,
        native_prefixes,
    }));
    let number = {
        let mut agents = AGENTS.write();
        agents.push(agent);
        agents.len() as i64 - 1
    };
    transformers::add(agent);
    let object = thread.new_instance(IMPLEMENTATION.initialised(thread)?)?;
    let warns = origin == Origin::Attach && settings().dynamic_agents.is_none();
    let prefixes = manifest.allows("Can-Set-Native-Method-Prefix")?;
    let arguments = [object.into(), number.into(), can_redefine.into(), prefixes.into(), warns.into()];
    // Older releases never warn.
    let takes_warning = IMPLEMENTATION.get().declared_method(b"<init>", b"(JZZZ)V").is_some();
    call(thread, IMPLEMENTATION.get(), "<init>", &arguments[..4 + usize::from(takes_warning)])?;
    agent.instrumentation.get_or_init(|| Global::new(object));
    Ok(object)
}

/// A jar's main attributes, if it has a manifest.
struct Manifest<'t>(&'t Thread, Option<Handle>);

impl<'t> Manifest<'t> {
    fn of(thread: &'t Thread, path: Handle) -> Result<Manifest<'t>> {
        let ask = |object: Handle, name| call(thread, object.class(), name, &[object.into()]);
        let jar = thread.construct(JAR_FILE.get(), "(Ljava/lang/String;)V", &[path.into()])?;
        let manifest = ask(jar, "getManifest")?.reference();
        ask(jar, "close")?;
        Ok(Manifest(thread, manifest.map(|it| ask(it, "getMainAttributes")).transpose()?.and_then(Value::reference)))
    }

    fn get(&self, name: &str) -> Result<Option<String>> {
        let &Manifest(thread, Some(attributes)) = self else { return Ok(None) };
        let getter = attributes.class().declared_method(b"getValue", b"(Ljava/lang/String;)Ljava/lang/String;");
        let arguments = [attributes.into(), strings::from_rust(thread, name)?.into()];
        let value = thread.call(getter.expect("the JDK has Attributes.getValue"), &arguments)?.reference();
        Ok(value.map(|value| strings::to_rust(value).trim().to_owned()))
    }

    fn allows(&self, name: &str) -> Result<bool> {
        Ok(self.get(name)?.is_some_and(|value| value.eq_ignore_ascii_case("true")))
    }
}

impl Transformer for Agent {
    /// A failure changes nothing, as the specification says. No Java agent is shown the classes that one loads meanwhile.
    fn transform(&self, thread: &Thread, subject: &Subject, bytes: &[u8], can_run_again: bool) -> Option<Vec<u8>> {
        thread_local!(static IS_TRANSFORMING: Cell<bool> = const { Cell::new(false) });
        let is_nested = IS_TRANSFORMING.get() && subject.redefined.is_none();
        if is_nested || !self.has_transformers[usize::from(can_run_again)].load(Acquire) {
            return None;
        }
        let was_transforming = IS_TRANSFORMING.replace(true);
        let outcome = self.run_transformers(thread, subject, bytes, can_run_again);
        IS_TRANSFORMING.set(was_transforming);
        outcome.map_err(|thrown| thread.take_exception(thrown)).ok().flatten()
    }

    fn native_prefixes(&self, can_run_again: bool) -> Vec<Vec<u8>> {
        self.native_prefixes.lock()[usize::from(can_run_again)].clone()
    }
}

impl Agent {
    fn run_transformers(
        &self,
        thread: &Thread,
        subject: &Subject,
        bytes: &[u8],
        can_run_again: bool,
    ) -> Result<Option<Vec<u8>>> {
        let package = subject.name.and_then(|name| Some(&name[..name.iter().rposition(|&byte| byte == b'/')?]));
        // Given no module, the JDK takes the loader's unnamed one.
        let module = package.and_then(|package| subject.loader.module_of_package(package)?.object(thread));
        let arguments = [
            self.instrumentation.get().and_then(|object| object.get(thread)).into(),
            module.into(),
            subject.loader.object(thread).into(),
            optional_string(thread, subject.name)?.into(),
            subject.redefined.map(|class| class.mirror()).into(),
            subject.protection_domain.into(),
            thread.new_primitive_array(Type::Byte, bytes)?.into(),
            can_run_again.into(),
        ];
        let changed = call(thread, IMPLEMENTATION.get(), "transform", &arguments)?.reference();
        if changed.is_some() && module.is_some() {
            // The new code may call the agent's.
            call(thread, MODULES.get(), "transformedByAgent", &[module.into()])?;
        }
        Ok(changed.map(Handle::to_vec))
    }
}

pub(crate) const NO_DYNAMIC_AGENTS: &str =
    "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.";
