greeting:
  text: hello
  repeat: 1
