"""Find a bot in Java, loose or laid out for Maven or Gradle. javac builds it, with the jars handed in."""

import functools
import os
import posixpath
import re
from collections.abc import Iterator

from referee.entries.layouts.tree import (
    EntryPoint,
    Mention,
    Tree,
    as_word,
    folder_of,
    folders_around,
    is_left_over,
    joined,
    relative,
    stem_of,
    within,
)
from referee.entries.recipe import Recipe
from referee.text import printable, shorten

_MANIFESTS = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_CLASSES = "classes.built"
_TOKEN = re.compile(
    r'//[^\n]*+|/\*.*?(?:\*/|\Z)|""".*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|' r"'(?:[^'\\\n]|\\.)'"
    r"|(?P<brace>[{}])|\bpackage\s++(?P<package>[\w.]++)|(?<!\.)\b(?:class|record|enum|interface)\s++(?P<type>\w++)"
    r"|(?P<main>\bvoid\s++main\s*+\()",
    re.DOTALL,
)  # fmt: skip
_NAMED_MAIN = re.compile(r"(?i:main-?class)(?:Name|\.set)?\W{1,40}([\w.]++)")
_GRADLE_DEPENDENCY = re.compile(
    r"""\b(?:implementation|api|compile|compileOnly|runtimeOnly)[ (]{1,3}"""
    r"""(?:["'][\w.-]++:|group ?[:=] ?["'][\w.-]++["'], ?name ?[:=] ?["']|libs\.)([\w.-]++)"""
)


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    sources = [file for file in tree.in_language("java") if not file.endswith("module-info.java")]
    classes = {file: name for file in sources if (name := _main_class(file, tree.text(file)))}
    shared = tree.signs_by_folder(file for file in sources if file not in classes)
    named_in = functools.cache(lambda manifest: set(_NAMED_MAIN.findall(tree.text(manifest))))
    for file, name in classes.items():
        root = _source_root(file, name.rpartition(".")[0])
        modules = [at for at in folders_around(file) if any(tree.has(at, other) for other in _MANIFESTS)]
        project = modules[-1] if modules else re.sub(r"(^|/)src(/main(/java)?)?$", "", root) or "."
        manifests = [joined(at, other) for at in modules for other in _MANIFESTS]
        recipes = functools.partial(_recipes, tree, file, name, root, project, sources)
        signs, place = tree.signs(file) | shared[project], joined(root, posixpath.basename(file))
        if any(name in named_in(manifest) for manifest in manifests):
            mention = Mention.RUNS
        else:
            mention = Mention.BUILDS if modules else Mention.NONE
        yield EntryPoint(file, recipes, signs, mention, project, place=place)


def _main_class(file: str, text: str) -> str | None:
    """Return the class that holds `main`, which need not be named like its file."""
    if "main" not in text:
        return None
    package, found, declared = "", None, None
    # The name of each open block that is a type's.
    blocks: list[str | None] = []
    for token in _TOKEN.finditer(text):
        if token["package"]:
            package = package or f"{token['package']}."
        elif token["type"]:
            declared = token["type"]
        elif token["brace"] == "{":
            blocks.append(declared)
            declared = None
        elif token["brace"] and blocks:
            blocks.pop()
        elif token["main"] and not blocks:
            # Since Java 25, such a file is itself the class.
            return stem_of(file)
        elif token["main"] and len(blocks) < 4 and all(blocks) and (not found or blocks == [stem_of(file)]):
            found = package + "$".join(map(str, blocks))
    return found


def _source_root(file: str, package: str) -> str:
    folder = f"/{folder_of(file)}"
    return (folder.removesuffix("/" + package.replace(".", "/")) if package else folder)[1:] or "."


def _recipes(tree: Tree, file: str, name: str, root: str, project: str, sources: list[str]) -> list[Recipe]:
    modules = {
        found[0] for other in within(project, sources) if (found := re.match(r".*?src/main/java\b", other))
    }
    roots = [root, *sorted(modules - {root})]
    own = {other for at in roots for other in within(at, sources) if not is_left_over(relative(other, at))}
    jars = [jar for jar in within(project, tree.in_language("jar")) if "wrapper" not in jar]
    resources = [joined(at, "../resources") for at in roots if at.endswith("main/java")]
    class_path = [relative(path, project) for path in (*jars, *resources, root)]
    javac = ["javac", "-encoding", "UTF-8", "-d", _CLASSES]
    source_path = [relative(at, project) for at in roots]
    if jars or source_path != ["."]:
        # Whatever else the sources use is found here, even if its name is like a test's.
        javac += ["-cp", os.pathsep.join(class_path), "-sourcepath", os.pathsep.join(source_path)]
        javac.append("-Xprefer:source")
    recipe = functools.partial(
        Recipe,
        ["java", "-cp", os.pathsep.join([_CLASSES, *class_path]), name],
        project=project,
        script=file,
        cwd=project,
        # Java 8 does not make this folder.
        writes={joined(project, f"{_CLASSES}/.keep"): ""},
        advice=_advice(tree, project, jars),
    )
    # The second leaves out what the bot does not use, and which may not compile.
    return [
        recipe([[*javac, *sorted(as_word(other, project) for other in files)]])
        for files in (own | {file}, {file})
    ]


def _advice(tree: Tree, project: str, jars: list[str]) -> dict[str, str]:
    needed = []
    for manifest in within(project, tree.named(*_MANIFESTS)):
        needed += _GRADLE_DEPENDENCY.findall(tree.text(manifest))
        for element in tree.text(manifest).split("<dependency>")[1:]:
            element = element.partition("</dependency>")[0]
            if "<scope>test<" not in element:
                needed += re.findall(r"<artifactId>([\w.-]++)<", element)[:1]
    present = " ".join(map(stem_of, jars))[:20_000]
    missing = [name for name in list(dict.fromkeys(needed))[:100] if name.replace(".", "-") not in present]
    advice = "Java libraries are not fetched. Put the jar of each that the bot uses in a folder called lib."
    if missing:
        advice = (
            f"The project needs {shorten(printable(', '.join(missing)), 300)}, which referee does not fetch. "
            "Put each jar, and those that it needs, in a folder called lib."
        )
    if missing and tree.has(project, "pom.xml"):
        advice += (
            " This does it:\nmvn dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=lib"
        )
    return {r"package \S+ does not exist": advice}
