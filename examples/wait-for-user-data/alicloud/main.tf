# An apply that waits for a server's user data, and fails if that does.

variable "vswitch_id" { type = string }
variable "security_group_id" { type = string }

data "alicloud_images" "debian" {
  name_regex = "^debian_12_"
  owners     = "system"
}

resource "alicloud_instance" "web" {
  image_id        = data.alicloud_images.debian.ids[0]
  instance_type   = "ecs.g7.large"
  vswitch_id      = var.vswitch_id
  security_groups = [var.security_group_id]

  # Without -e, only the last command could fail it.
  user_data = <<-EOT
    #!/bin/bash -e
    apt-get update
    apt-get install --yes nginx
  EOT
}

resource "alicloud_ecs_command" "user_data" {
  name    = "wait-for-user-data"
  type    = "RunShellScript"
  timeout = 1200

  # It gives up first, so that a hang leaves the log too.
  # Since its version 23.4, cloud-init exits 2 for a mere warning.
  command_content = base64encode(<<-EOT
    #!/bin/bash
    timeout 1140 cloud-init status --wait --long
    status=$?
    tail -n 40 /var/log/cloud-init-output.log
    [ "$status" = 2 ] || exit "$status"
  EOT
  )
}

# Whatever needs the server's software depends on this.
resource "alicloud_ecs_invocation" "web_is_ready" {
  command_id  = alicloud_ecs_command.user_data.id
  instance_id = [alicloud_instance.web.id]

  # Longer than the command's timeout. The default is one minute.
  timeouts {
    create = "21m"
  }
}
