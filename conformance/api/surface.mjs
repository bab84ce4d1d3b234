// Prints the public names of the Node package, from the declarations that it ships.
import { createRequire } from "node:module";
import ts from "typescript";

const require = createRequire(import.meta.url);
const entries = Object.keys(require("@dagstack/config/package.json").exports)
  .filter((entry) => !entry.endsWith(".json"))
  .map((entry) => require.resolve(`@dagstack/config${entry.slice(1)}`).replace(/\.js$/, ".d.ts"));
const program = ts.createProgram(entries, { module: ts.ModuleKind.NodeNext, strict: true, types: [] });
const checker = program.getTypeChecker();

const exported = new Map();
for (const entry of entries) {
  for (const symbol of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)))) {
    exported.set(symbol.name, symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
  }
}

const isHidden = (declaration) =>
  ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier;

/** Its own, and those of a base that is not exported. Symbols and the language's own members are left out. */
function membersOf(type, owner) {
  return checker.getPropertiesOfType(type).filter(({ name, declarations: [declaration] = [] }) => {
    if (declaration === undefined || /^(#|__@)/.test(name) || isHidden(declaration)) return false;
    const parent = declaration.parent.name?.text;
    const isInherited = parent !== owner && exported.has(parent);
    return !isInherited && !program.isSourceFileDefaultLibrary(declaration.getSourceFile());
  });
}

function printOptions(call, signatures) {
  for (const parameter of signatures.flatMap(({ parameters }) => parameters)) {
    if (parameter.name === "options") {
      const options = checker.getNonNullableType(checker.getTypeOfSymbol(parameter));
      for (const { name } of checker.getPropertiesOfType(options)) console.log(`${call}(${name})`);
    } else if (checker.isOptionalParameter(parameter.valueDeclaration)) {
      console.log(`${call}(${parameter.name})`);
    }
  }
}

function printMembers(owner, type) {
  for (const member of membersOf(type, owner)) {
    console.log(`${owner}.${member.name}`);
    printOptions(`${owner}.${member.name}`, checker.getTypeOfSymbol(member).getCallSignatures());
  }
}

for (const [name, symbol] of exported) {
  // The type of a call's options is printed as those options.
  if (name.endsWith("Options")) continue;
  console.log(name);
  const isValue = symbol.flags & ts.SymbolFlags.Value;
  if (symbol.flags & ts.SymbolFlags.Type) {
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    const isWords = type.isUnion() && type.types.every((each) => each.isStringLiteral());
    if (isWords && !isValue) for (const { value } of type.types) console.log(`${name}.${value}`);
    // An alias of another exported type, or a union of them, has no members of its own.
    else if (!type.isUnion() && (type.symbol?.name ?? name) === name) printMembers(name, type);
  }
  if (isValue) {
    const type = checker.getTypeOfSymbol(symbol);
    const constructors = type.getConstructSignatures().filter(({ declaration }) => !isHidden(declaration));
    if (constructors.length > 0) console.log(`${name}.new`);
    printOptions(`${name}.new`, constructors);
    printOptions(name, type.getCallSignatures());
    printMembers(name, type);
  }
}
