templateName: One server
parameters:
  InstanceType: $[iact3-auto]
  Title: Books
