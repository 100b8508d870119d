reduce range(10000) as $i ({squares: []}; setpath(["squares", $i]; $i * $i)) | .squares | length
