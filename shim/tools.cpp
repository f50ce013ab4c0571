// LLVM's assembler and lld, run in this process.
#include "guard.h"

#include "lld/Common/Driver.h"
#include "llvm/MC/MCAsmBackend.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

using namespace gpu_opt;
using namespace llvm;

LLD_HAS_DRIVER(elf)

extern "C" {

/// Assembles `text` into a relocatable object for the machine.
bool gpuOptMachineAssemble(TargetMachine *machine, Bytes text, Sink object, Sink log) {
  const Target &target = machine->getTarget();
  const Triple &triple = machine->getTargetTriple();
  std::unique_ptr<MCSubtargetInfo> chip(
      target.createMCSubtargetInfo(triple, machine->getTargetCPU(), machine->getTargetFeatureString()));
  auto report = [](const SMDiagnostic &diagnostic, void *sink) {
    if (diagnostic.getKind() == SourceMgr::DK_Error)
      (*static_cast<Sink *>(sink))((diagnostic.getMessage() + ": " + diagnostic.getLineContents().trim() + "\n").str());
  };
  SourceMgr sources;
  sources.setDiagHandler(report, &log);
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(text), SMLoc());

  MCTargetOptions options;
  MCContext context(triple, machine->getMCAsmInfo(), machine->getMCRegisterInfo(), chip.get(), &sources, &options);
  context.setDiagnosticHandler([&](const SMDiagnostic &diagnostic, auto &&...) { report(diagnostic, &log); });
  std::unique_ptr<MCObjectFileInfo> fileInfo(target.createMCObjectFileInfo(context, /*PIC=*/true));
  context.setObjectFileInfo(fileInfo.get());

  SmallString<0> output;
  raw_svector_ostream stream(output);
  std::unique_ptr<MCAsmBackend> backEnd(target.createMCAsmBackend(*chip, *machine->getMCRegisterInfo(), options));
  std::unique_ptr<MCCodeEmitter> emitter(target.createMCCodeEmitter(*machine->getMCInstrInfo(), context));
  if (!backEnd || !emitter)
    return false;
  std::unique_ptr<MCObjectWriter> writer = backEnd->createObjectWriter(stream);
  std::unique_ptr<MCStreamer> streamer(
      target.createMCObjectStreamer(triple, context, std::move(backEnd), std::move(writer), std::move(emitter), *chip));
  std::unique_ptr<MCAsmParser> parser(createMCAsmParser(sources, context, *streamer, *machine->getMCAsmInfo()));
  std::unique_ptr<MCTargetAsmParser> targetParser(
      target.createMCAsmParser(*chip, *parser, *machine->getMCInstrInfo(), options));
  if (!targetParser)
    return false;
  parser->setTargetParser(*targetParser);
  if (parser->Run(/*NoInitialTextSection=*/false) || context.hadError())
    return false;
  object(output);
  return true;
}

/// Writes `count` objects as an archive without an index.
bool gpuOptWriteArchive(const Bytes *objects, size_t count, Sink archive) {
  std::vector<NewArchiveMember> members;
  for (StringRef object : ArrayRef(objects, count))
    members.emplace_back(MemoryBufferRef(object, "part.o"));
  auto buffer = writeArchiveToBuffer(members, SymtabWritingMode::NoSymtab, object::Archive::K_GNU,
                                     /*Deterministic=*/true, /*Thin=*/false, consumeError);
  if (!buffer)
    return !errorToBool(buffer.takeError());
  archive((*buffer)->getBuffer());
  return true;
}

/// Runs `ld.lld`. Calls must not overlap, and none may follow one that has left `canRunAgain` false.
bool gpuOptLld(const char *const *arguments, size_t count, Sink log, bool *canRunAgain) {
  std::string text;
  raw_string_ostream stream(text);
  lld::Result result = lld::lldMain({arguments, count}, stream, stream, {{lld::Gnu, &lld::elf::link}});
  log(text);
  *canRunAgain = result.canRunAgain;
  return result.retCode == 0;
}
}
