"""Find a bot in C#, with a .csproj or as loose files, and build it for whichever .NET is installed."""

import functools
import re
from collections.abc import Iterator

from referee.entries.layouts.scripts import project_of
from referee.entries.layouts.tree import (
    EntryPoint,
    Mention,
    Tree,
    as_word,
    folder_of,
    folders_around,
    is_output,
    joined,
    within,
)
from referee.entries.recipe import Recipe

_MAIN = re.compile(r"\b(?:void|int|Task(?:<int>)?)\s++Main\s*+\(")
_TYPE = re.compile(r"\b(?:class|struct|record|interface|enum|namespace)\s++\w|[(]")
# Comments, directives, usings and attributes: all that may stand before a file's first type or statement.
_PREAMBLE = re.compile(
    r"(?>(?:\s++|//.*+|/\*(?s:.*?)(?:\*/|\Z)|#.*+|(?:global )?using [\w. =<>,]++;|\[[^\]]*+\])*)"
)
_PACKAGE = re.compile(r'<PackageReference\s++Include="([\w.-]++)"')
# Put last in each project, so that nothing need be downloaded: no other framework, runtime or launcher.
_OFFLINE = """<PropertyGroup>
<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework><TargetFrameworks/>
<RuntimeIdentifier/><RuntimeIdentifiers/><RuntimeFrameworkVersion/><SelfContained>false</SelfContained>
<UseAppHost>false</UseAppHost><PublishAot>false</PublishAot><PublishTrimmed>false</PublishTrimmed>
<PublishSingleFile>false</PublishSingleFile><PublishReadyToRun>false</PublishReadyToRun>
<NuGetAudit>false</NuGetAudit><TreatWarningsAsErrors>false</TreatWarningsAsErrors>{}
</PropertyGroup>"""
_PLAIN_PROJECT = """<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
<OutputType>Exe</OutputType><ImplicitUsings>enable</ImplicitUsings><AllowUnsafeBlocks>true</AllowUnsafeBlocks>
<GenerateAssemblyInfo>false</GenerateAssemblyInfo>
</PropertyGroup><ItemGroup><Compile Remove="{}"/></ItemGroup></Project>"""


def entry_points(tree: Tree) -> Iterator[EntryPoint]:
    sources = [file for file in tree.in_language("csharp") if not is_output(file)]
    mains = {file for file in sources if _starts_a_program(tree.text(file))}
    projects = {folder_of(file): file for file in tree.in_language(None) if file.endswith(".csproj")}
    shared = tree.signs_by_folder(file for file in sources if file not in mains)
    for file in sorted(mains):
        manifest = next((projects[at] for at in folders_around(file) if at in projects), None)
        project = folder_of(manifest) if manifest else project_of(tree, file)
        # The projects that it refers to lie beside its own.
        reach = "." if manifest and "<ProjectReference" in tree.text(manifest) else project
        recipes = functools.partial(_recipes, tree, file, project, manifest, mains)
        mention = Mention.BUILDS if manifest else Mention.NONE
        yield EntryPoint(file, recipes, tree.signs(file) | shared[reach], mention, project)


def _starts_a_program(text: str) -> bool:
    preamble = _PREAMBLE.match(text)
    first = _TYPE.search(text, preamble.end() if preamble else 0)
    return bool(_MAIN.search(text) or (first and first[0] == "("))


def _recipes(tree: Tree, file: str, project: str, manifest: str | None, mains: set[str]) -> list[Recipe]:
    texts = {other: tree.text(other) for other in tree.files if other.endswith(".csproj")}
    if not manifest or "Microsoft.NET.Sdk" not in texts[manifest]:
        # A project for the old .NET Framework needs Windows, but its sources do not.
        manifest = manifest or joined(project, "bot.built.csproj")
        rivals = [as_word(other, project) for other in within(project, sorted(mains)) if other != file]
        left_out = ";".join(["**/obj/**", "**/*Test*/**", *rivals])
        texts[manifest] = _PLAIN_PROJECT.format(left_out.replace("&", "&amp;"))
    writes = dict.fromkeys(tree.named("global.json"), "{}")
    for other, text in texts.items():
        start, end, rest = text.rpartition("</Project>")
        start = re.sub(r"\A<\?xml[^>]*+>", "", start)
        own = "<AssemblyName>bot.built</AssemblyName>" if other == manifest else ""
        writes[other] = start + _OFFLINE.format(own) + end + rest
    vendored = (at for other in tree.files if other.endswith(".nupkg") for at in folders_around(other))
    feed = next((at for at in vendored if at.rpartition("/")[2] == "packages"), joined(project, "net.built"))
    writes[joined(project, "net.built/.keep")] = ""
    build = ["dotnet", "build", as_word(manifest, project), "-c", "Release", "-o", "net.built"]
    build += ["--source", as_word(feed, project), "--nologo", "-v:q", "-clp:ErrorsOnly;NoSummary"]
    # No server may outlive the build.
    build += ["-m:1", "-nodeReuse:false", "-p:UseSharedCompilation=false"]
    names = ", ".join(_PACKAGE.findall(texts[manifest])[:10]) or "NuGet packages"
    advice = (
        f"The project needs {names}, which referee does not fetch. Run this beside the .csproj, and hand in "
        "the folder called packages too:\ndotnet restore --packages packages"
    )
    command = ["dotnet", "net.built/bot.built.dll"]
    return [Recipe(command, [build], project, file, project, writes=writes, advice={"NU110[0-3]": advice})]
