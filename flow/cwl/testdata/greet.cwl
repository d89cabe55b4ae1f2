cwlVersion: v1.2
class: CommandLineTool
baseCommand: [echo, "Hello,"]
inputs:
  name: {type: string, inputBinding: {}}
stdout: greeting.txt
outputs:
  greeting:
    type: string
    outputBinding: {glob: greeting.txt, loadContents: true, outputEval: "$(self[0].contents)"}
