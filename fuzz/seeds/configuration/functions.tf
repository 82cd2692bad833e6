variable "a" {
  type = list(object({ b = optional(string, "é") }))
  validation {
    condition     = can(regex("^[\\w-]{1,3}\\p{Han}[[:alpha:]]\\x{41}$", var.a[0].b))
    error_message = "no"
  }
}
resource "alicloud_instance" "x" {
  for_each  = toset(formatlist("%-3.2s|%[1]v%04d", split(",", "a,b"), 7))
  tags      = { for k, v in zipmap(["a"], range(1)) : k => v... if !false }
  a         = [substr("aé", -1, 2), cidrhost(cidrsubnet("10.0.0.0/8", 4, 1), -2), indent(2, title("a\nb")), chunklist(setproduct([1], [2]), 1)]
  b         = [formatdate("YY'a''b'Z", timeadd(timestamp(), "-1.5h")), yamlencode(yamldecode("a: [1]")), replace("ab", "/(a)/", "$1"), slice([1], 0, 1)]
  user_data = <<-E
    #!/bin/sh
    %{~ for it in var.a[*].b ~}
    echo ${it} $${HOME} ${each.key}
    %{ endfor }
  E
  dynamic "d" {
    for_each = [1]
    content { e = d.value % 2 }
  }
}
