"""List the languages that referee builds and runs, with one record for each.

To add a language, add its record here and its module in entries/layouts/. A language whose files are simply
given to an interpreter can use the layout "scripts".
"""

import msgspec

# Stands for the interpreter that runs referee, so that a recipe is the same on every machine.
OWN_PYTHON = "referee-python"

_COMPILERS = {"Windows": "winget install BrechtSanders.WinLibs.POSIX.UCRT", "macOS": "xcode-select --install"}
_NODE = {"Windows": "winget install OpenJS.NodeJS.LTS", "macOS": "brew install node"}
_RUST = {"Windows": "winget install Rustlang.Rustup", "macOS": "brew install rust"}
_SHELLS = {"Windows": "winget install Git.Git"}
# How to get what each of Debian's packages holds on the other systems.
_ELSEWHERE = {
    **dict.fromkeys(("gcc", "g++", "clang"), _COMPILERS),
    **dict.fromkeys(("nodejs", "npm"), _NODE),
    **dict.fromkeys(("rustc", "cargo"), _RUST),
    **dict.fromkeys(("bash", "dash"), _SHELLS),
    "make": {"Windows": "winget install ezwinports.make", "macOS": "xcode-select --install"},
    "cmake": {"Windows": "winget install Kitware.CMake", "macOS": "brew install cmake"},
    "golang-go": {"Windows": "winget install GoLang.Go", "macOS": "brew install go"},
    "default-jdk-headless": {
        "Windows": "winget install Microsoft.OpenJDK.21",
        "macOS": "brew install --cask temurin",
    },
    "maven": {"macOS": "brew install maven"},
    "lua5.4": {"Windows": "winget install DEVCOM.Lua", "macOS": "brew install lua"},
    "ruby": {"Windows": "winget install RubyInstallerTeam.Ruby.3.3", "macOS": "brew install ruby"},
    "perl": {"Windows": "winget install StrawberryPerl.StrawberryPerl", "macOS": "brew install perl"},
}


class ToolTrial(msgspec.Struct, frozen=True):
    """A `ToolTrial` is a trivial job that succeeds if a tool works."""

    arguments: tuple[str, ...]
    # The texts to write first, by name.
    files: dict[str, str] = {}
    # The program that the tool builds, which must run too.
    makes: str = ""


class ToolSpec(msgspec.Struct, frozen=True, kw_only=True):
    """A `ToolSpec` says how to find, install and test one program on the host, such as a compiler."""

    debian_package: str = ""
    other_way_to_install: str = ""
    # Whether its name may end in a version, as python3.12 does.
    versioned: bool = False
    # Where else to look for it, from each folder on PATH.
    other_names: tuple[str, ...] = ()
    # Patterns for what it needs of its installation, besides the usual folders such as bin and lib.
    parts: tuple[str, ...] = ()
    # The programs that it starts through PATH.
    calls: tuple[str, ...] = ()
    # Whether it runs what its arguments or a script name, which may need other tools.
    starts_others: bool = False
    # The compilers that it uses when a project names none.
    compilers: tuple[str, ...] = ()
    trial: ToolTrial | None = None
    # Version managers put shims on PATH, which are slow and need the user's home folder. The real program
    # is found by the arguments that make it print its path, or by a command that prints its installation.
    ask_for_path: tuple[str, ...] = ()
    ask_for_prefix: tuple[str, ...] = ()
    # Where conda keeps the real program, if conda's wrapper works only in an activated environment.
    path_in_conda: str = ""

    def ways_to_install(self, system: str) -> list[str]:
        """Return the ways for the system of this name, such as "Windows"."""
        ways = {name: f"on {name}: {way}" for name, way in _ELSEWHERE.get(self.debian_package, {}).items()}
        if self.debian_package:
            ways["Linux"] = f"on Debian or Ubuntu: sudo apt-get install {self.debian_package}"
        return [way for way in (ways.get(system), self.other_way_to_install) if way]


class Language(msgspec.Struct, frozen=True, kw_only=True):
    """A `Language` holds what referee knows about one programming language."""

    # The audit asks Pygments for a lexer of this name.
    name: str
    suffixes: tuple[str, ...]
    # The module of entries/layouts/ that finds a bot in this language.
    layout: str
    # The suffixes of source files at which no program starts, such as headers.
    other_suffixes: tuple[str, ...] = ()
    # The words to put before a file that needs no build.
    interpreter: tuple[str, ...] = ()
    # The programs of a #! line that mean this language.
    shebang_names: tuple[str, ...] = ()
    needs_main_function: bool = False
    # Whether sample_bots/starters/ has a folder of this name.
    has_starter: bool = False
    # A snapshot keeps some files as they were saved, and not every tool reads UTF-16, a BOM or CRLF. These
    # manifests are converted before a build, and so are the sources if `convert_sources` is set.
    manifests: tuple[str, ...] = ()
    convert_sources: bool = False
    tools: dict[str, ToolSpec] = {}
    # Patterns for the paths outside /usr that its tools read, which the sandbox must show.
    system_paths: tuple[str, ...] = ()
    # Environment variables. Every bot gets those of all languages, since a script may start any tool.
    env: dict[str, str] = {}
    # These keep a build off the network, and within its limits.
    build_env: dict[str, str] = {}
    # These fit a runtime to the bot's limits instead of the host's size, and make its games repeatable.
    # They may use {memory_mb}, {heap_mb} and {heap_bytes}.
    run_env: dict[str, str] = {}
    # Patterns for what a bot logs when it fails for each of these reasons.
    missing_module: str = ""
    missing_file: str = ""
    no_network: str = ""
    out_of_memory: str = ""
    # A pattern for what a tool says when it is too old for the bot.
    tool_too_old: str = ""


_SHOW_VERSION = ToolTrial(("--version",))
_RUN_NOTHING = ToolTrial(("-e", " "))
_C_TRIAL = ToolTrial(
    ("-o", "a", "a.c"), {"a.c": '#include <stdio.h>\nint main(void) { return puts("") < 0; }'}, "./a"
)
_CPP_TRIAL = ToolTrial(
    ("-o", "a", "a.cpp"), {"a.cpp": "#include <iostream>\nint main() { std::cout << 1; }"}, "./a"
)
_RUST_PREFIX = ("rustc", "--print", "sysroot")
_JDK_PARTS = ("conf", "release", "jre")

LANGUAGES = (
    Language(
        name="python",
        suffixes=(".py",),
        layout="python",
        interpreter=(OWN_PYTHON,),
        shebang_names=("python",),
        has_starter=True,
        tools={
            "python": ToolSpec(
                versioned=True,
                trial=ToolTrial(("-c", "")),
                ask_for_path=("-I", "-c", "import sys; print(sys.executable)"),
            ),
            "pypy": ToolSpec(versioned=True, trial=ToolTrial(("-c", ""))),
        },
        system_paths=("/etc/python3*",),
        run_env={"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1"},
        missing_module="No module named",
        missing_file="FileNotFoundError",
    ),
    Language(name="notebook", suffixes=(".ipynb",), layout="notebook"),
    Language(
        name="javascript",
        suffixes=(".js", ".mjs", ".cjs"),
        layout="node",
        other_suffixes=(".jsx",),
        interpreter=("node",),
        shebang_names=("node",),
        has_starter=True,
        manifests=("package.json",),
        tools={
            "node": ToolSpec(
                debian_package="nodejs",
                other_names=("nodejs",),
                trial=_RUN_NOTHING,
                ask_for_path=("-p", "process.execPath"),
            ),
            "npm": ToolSpec(debian_package="npm", calls=("node",), trial=_SHOW_VERSION),
            "npx": ToolSpec(debian_package="npm", calls=("node",)),
            "nodejs": ToolSpec(),
            "deno": ToolSpec(),
            "bun": ToolSpec(),
        },
        build_env={"npm_config_offline": "true", "npm_config_update_notifier": "false"},
        run_env={"NODE_OPTIONS": "--max-old-space-size={heap_mb}"},
        missing_module="Cannot find (?:module|package)",
        no_network="EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED",
        out_of_memory="JavaScript heap out of memory",
        tool_too_old=r"node(?:\.exe)?: bad option",
    ),
    Language(
        name="typescript",
        suffixes=(".ts", ".mts", ".cts"),
        layout="node",
        other_suffixes=(".tsx",),
        has_starter=True,
        convert_sources=True,
        tools={
            "tsc": ToolSpec(
                debian_package="node-typescript",
                other_way_to_install="npm install --global typescript",
                parts=("package.json",),
                calls=("node",),
                trial=_SHOW_VERSION,
                path_in_conda="lib/node_modules/typescript/bin/tsc",
            ),
            "esbuild": ToolSpec(
                debian_package="esbuild",
                other_way_to_install="npm install --global esbuild",
                calls=("node",),
                trial=_SHOW_VERSION,
            ),
        },
    ),
    Language(
        name="c",
        suffixes=(".c",),
        layout="c",
        other_suffixes=(".h",),
        needs_main_function=True,
        has_starter=True,
        manifests=("Makefile", "makefile", "GNUmakefile", "CMakeLists.txt"),
        tools={
            "cc": ToolSpec(debian_package="gcc", other_names=("gcc",), trial=_C_TRIAL),
            "gcc": ToolSpec(debian_package="gcc", trial=_C_TRIAL),
            "clang": ToolSpec(debian_package="clang", trial=_C_TRIAL),
            "make": ToolSpec(
                debian_package="make",
                other_names=("mingw32-make",),
                starts_others=True,
                compilers=("cc", "c++"),
                trial=_SHOW_VERSION,
            ),
            "cmake": ToolSpec(
                debian_package="cmake",
                parts=("share/cmake*",),
                calls=("cc", "c++", "make"),
                compilers=("cc", "c++"),
                trial=_SHOW_VERSION,
            ),
        },
        run_env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        missing_module="cannot open shared object",
        missing_file="[Nn]o such file|cannot find the (?:file|path) specified",
        no_network="ConnectionRefusedError|ConnectError|APIConnectionError",
    ),
    Language(
        name="cpp",
        suffixes=(".cpp", ".cc", ".cxx"),
        layout="c",
        other_suffixes=(".hpp", ".hh", ".hxx"),
        needs_main_function=True,
        has_starter=True,
        tools={
            "c++": ToolSpec(debian_package="g++", trial=_CPP_TRIAL),
            "g++": ToolSpec(debian_package="g++", trial=_CPP_TRIAL),
        },
    ),
    Language(
        name="csharp",
        suffixes=(".cs",),
        layout="csharp",
        needs_main_function=True,
        has_starter=True,
        convert_sources=True,
        tools={
            "dotnet": ToolSpec(
                other_way_to_install=(
                    "the .NET SDK is dotnet-sdk-8.0 on Ubuntu, Microsoft.DotNet.SDK.8 in winget, "
                    "and dotnet-sdk on conda-forge and in Homebrew"
                ),
                other_names=("../lib/dotnet/dotnet",),
                parts=("host", "shared", "sdk", "sdk-manifests", "packs", "library-packs", "metadata"),
                trial=ToolTrial(("--list-runtimes",)),
            )
        },
        system_paths=("/etc/dotnet",),
        # Without these, .NET maps its code through a file larger than the sandbox allows, and needs ICU.
        env={
            "DOTNET_EnableWriteXorExecute": "0",
            "DOTNET_EnableDiagnostics": "0",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
            "DOTNET_SYSTEM_GLOBALIZATION_PREDEFINED_CULTURES_ONLY": "0",
        },
        build_env={
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
            "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
            "DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK": "1",
            "DOTNET_NOLOGO": "1",
            "DOTNET_TieredPGO": "0",
        },
        run_env={
            "DOTNET_GCHeapHardLimit": "{heap_bytes:#x}",
            "DOTNET_PROCESSOR_COUNT": "1",
            "DOTNET_gcServer": "0",
            "DOTNET_gcConcurrent": "0",
        },
        missing_file="Could not find (?:file|a part)",
    ),
    Language(
        name="rust",
        suffixes=(".rs",),
        layout="rust",
        needs_main_function=True,
        has_starter=True,
        manifests=("Cargo.toml",),
        tools={
            "rustc": ToolSpec(
                debian_package="rustc",
                calls=("cc",),
                trial=ToolTrial(("a.rs",), {"a.rs": "fn main() {}"}, "./a"),
                ask_for_prefix=_RUST_PREFIX,
            ),
            "cargo": ToolSpec(
                debian_package="cargo",
                calls=("rustc", "cc"),
                starts_others=True,
                compilers=("rustc",),
                trial=_SHOW_VERSION,
                ask_for_prefix=_RUST_PREFIX,
            ),
        },
        build_env={"CARGO_NET_OFFLINE": "true", "CARGO_BUILD_JOBS": "4"},
    ),
    Language(
        name="go",
        suffixes=(".go",),
        layout="go",
        needs_main_function=True,
        has_starter=True,
        manifests=("go.mod",),
        tools={
            "go": ToolSpec(
                debian_package="golang-go",
                parts=("src", "pkg", "VERSION", "go.env"),
                trial=ToolTrial(
                    ("build", "-o", "a", "a.go"), {"a.go": "package main; func main() {}"}, "./a"
                ),
                ask_for_prefix=("go", "env", "GOROOT"),
            )
        },
        build_env={"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOMAXPROCS": "4"},
        run_env={"GOMEMLIMIT": "{heap_mb}MiB", "GOMAXPROCS": "1"},
        tool_too_old=r"invalid go version|requires go >=|go\.mod:\d+: unknown (?:directive|block type)",
    ),
    Language(
        name="java",
        suffixes=(".java",),
        layout="java",
        needs_main_function=True,
        has_starter=True,
        tools={
            "java": ToolSpec(
                debian_package="default-jdk-headless", parts=_JDK_PARTS, trial=ToolTrial(("-version",))
            ),
            "javac": ToolSpec(
                debian_package="default-jdk-headless",
                parts=_JDK_PARTS,
                trial=ToolTrial(("A.java",), {"A.java": "class A {}"}),
            ),
            "mvn": ToolSpec(
                debian_package="maven", parts=("boot", "conf"), calls=("java",), trial=_SHOW_VERSION
            ),
        },
        system_paths=("/etc/java*", "/etc/crypto-policies", "/etc/maven/m2.conf", "/etc/maven/logging"),
        run_env={
            "JAVA_TOOL_OPTIONS": (
                "-XX:MaxRAM={memory_mb}m -XX:MaxRAMPercentage=65.0 "
                "-XX:ActiveProcessorCount=1 -XX:-UsePerfData"
            )
        },
        missing_file="NoSuchFileException|NoClassDefFoundError|ClassNotFoundException",
        no_network=r"UnknownHostException|java\.net\.ConnectException",
        out_of_memory=r"java\.lang\.OutOfMemoryError: Java heap",
    ),
    Language(name="jar", suffixes=(".jar",), layout="scripts", interpreter=("java", "-jar")),
    Language(
        name="lua",
        suffixes=(".lua",),
        layout="scripts",
        interpreter=("lua",),
        shebang_names=("lua",),
        convert_sources=True,
        tools={
            "lua": ToolSpec(
                debian_package="lua5.4",
                versioned=True,
                other_names=("lua5.4", "lua5.3", "lua5.2", "lua5.1", "luajit"),
                parts=("share/lua",),
                trial=_RUN_NOTHING,
            ),
            "luajit": ToolSpec(debian_package="luajit", parts=("share/lua*",), trial=_RUN_NOTHING),
        },
        missing_module=r"module '\S+' not found",
    ),
    Language(
        name="ruby",
        suffixes=(".rb",),
        layout="scripts",
        interpreter=("ruby",),
        shebang_names=("ruby",),
        tools={
            "ruby": ToolSpec(
                debian_package="ruby",
                versioned=True,
                trial=_RUN_NOTHING,
                ask_for_path=("-e", "print RbConfig.ruby"),
            )
        },
        system_paths=("/var/lib/gems",),
        missing_module="cannot load such file",
    ),
    Language(
        name="perl",
        suffixes=(".pl",),
        layout="scripts",
        other_suffixes=(".pm",),
        interpreter=("perl",),
        shebang_names=("perl",),
        tools={
            "perl": ToolSpec(
                debian_package="perl", versioned=True, trial=_RUN_NOTHING, ask_for_path=("-e", "print $^X")
            )
        },
        run_env={"PERL_HASH_SEED": "0"},
        missing_module=r"Can't locate \S+ in @INC",
    ),
    Language(
        name="shell",
        suffixes=(".sh", ".bash"),
        layout="scripts",
        interpreter=("bash",),
        shebang_names=("bash", "sh"),
        tools={
            # Git for Windows keeps these beside the folder that it puts on PATH.
            "bash": ToolSpec(debian_package="bash", other_names=("../bin/bash",), starts_others=True),
            "sh": ToolSpec(debian_package="dash", other_names=("../bin/sh",), starts_others=True),
            **dict.fromkeys(("dash", "zsh", "env"), ToolSpec(starts_others=True)),
        },
    ),
)

BY_NAME = {language.name: language for language in LANGUAGES}
BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
TOOLS = {name: spec for language in LANGUAGES for name, spec in language.tools.items()}
# PHP has no layout, but a command or a bot.toml may run it.
TOOLS["php"] = ToolSpec(versioned=True)


def tool_spec(name: str) -> ToolSpec:
    """Return what is known of the program `name`, which is nothing for a program that is not listed."""
    return TOOLS.get(name, ToolSpec())
